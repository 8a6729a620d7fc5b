# The file format library. Every outside library is optional, and none is linked: see
# libraries/library.h.
set(io_definitions "")
set(io_includes "")
file(GLOB_RECURSE io_sources CONFIGURE_DEPENDS *.c)

# Writes imports/<name>.h and .c, for vxk_io_library().
function(vxk_write_imports)
  string(TOLOWER ${name} stem)
  set(declarations "")
  set(definitions "")
  set(rows "")
  foreach(symbol IN LISTS arg_IMPORTS)
    set(pointer vxki_imported_${symbol})
    string(APPEND declarations
      "extern __typeof__(${symbol}) *${pointer};\n#define ${symbol} (*${pointer})\n")
    string(APPEND definitions "__typeof__(${pointer}) ${pointer};\n")
    string(APPEND rows "    {\"${symbol}\", &${pointer}},\n")
  endforeach()
  configure_file(libraries/imports.h.in imports/${stem}.h @ONLY)
  configure_file(libraries/imports.c.in imports/${stem}.c @ONLY)
  set(io_sources ${io_sources} ${CMAKE_CURRENT_BINARY_DIR}/imports/${stem}.c PARENT_SCOPE)
endfunction()

# Looks for an outside library, unless the option VXK_WITH_<name> is off. If it is there, the
# sources see VXKI_HAVE_<name>, and it is listed in io-libraries.txt for whatever packages a build.
# SYMBOL is a function that only a recent enough release has. ALIAS is a name that some systems give
# the library instead. IMPORTS lists the functions and variables that we use; one that is left out
# is an undefined reference. A library without IMPORTS has a table of its own in C, for which the
# sources see VXKI_<name>_SONAME and VXKI_<name>_PATH.
function(vxk_io_library name purpose)
  cmake_parse_arguments(arg "" "HEADER;SUBFOLDER;LIBRARY;ALIAS;SYMBOL" "IMPORTS" ${ARGN})
  option(VXK_WITH_${name} "Use lib${arg_LIBRARY}, if it is found, for ${purpose}" ON)
  set(CMAKE_FIND_LIBRARY_SUFFIXES ${CMAKE_SHARED_LIBRARY_SUFFIX})
  if(VXK_WITH_${name})
    find_path(VXK_${name}_INCLUDE_DIR ${arg_HEADER} PATH_SUFFIXES ${arg_SUBFOLDER})
    find_library(VXK_${name}_LIBRARY NAMES ${arg_ALIAS} ${arg_LIBRARY})
  endif()
  set(recent_enough TRUE)
  if(arg_SYMBOL AND VXK_${name}_LIBRARY)
    include(CheckLibraryExists)
    check_library_exists(${VXK_${name}_LIBRARY} ${arg_SYMBOL} "" VXK_HAS_${arg_SYMBOL})
    set(recent_enough ${VXK_HAS_${arg_SYMBOL}})
  endif()
  if(NOT (VXK_WITH_${name} AND VXK_${name}_INCLUDE_DIR AND VXK_${name}_LIBRARY AND recent_enough))
    message(STATUS "voxkern_io: building without lib${arg_LIBRARY}, so without ${purpose}")
    return()
  endif()

  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${VXK_${name}_LIBRARY} OUTPUT_VARIABLE headers
    COMMAND_ERROR_IS_FATAL ANY)
  if(NOT headers MATCHES "SONAME +([^\n]+)")
    message(FATAL_ERROR "${VXK_${name}_LIBRARY} is not a shared library with a soname. "
      "Set VXK_${name}_LIBRARY to one, or VXK_WITH_${name} to OFF.")
  endif()
  set(soname ${CMAKE_MATCH_1})
  file(REAL_PATH ${VXK_${name}_LIBRARY} path)
  cmake_path(REPLACE_FILENAME path ${soname})

  list(APPEND io_definitions VXKI_HAVE_${name})
  list(APPEND io_includes ${VXK_${name}_INCLUDE_DIR})
  file(APPEND ${PROJECT_BINARY_DIR}/io-libraries.txt "${path}\n")
  if(arg_IMPORTS)
    vxk_write_imports()
  else()
    list(APPEND io_definitions VXKI_${name}_SONAME="${soname}" VXKI_${name}_PATH="${path}")
  endif()
  foreach(list io_definitions io_includes io_sources)
    set(${list} "${${list}}" PARENT_SCOPE)
  endforeach()
endfunction()

file(WRITE ${PROJECT_BINARY_DIR}/io-libraries.txt "")
vxk_io_library(ISAL "gzip and zlib streams" HEADER isa-l/igzip_lib.h LIBRARY isal
  IMPORTS isal_deflate isal_deflate_init isal_inflate isal_inflate_init isal_inflate_reset)
vxk_io_library(NIFTI "NIfTI and Analyze" HEADER nifti2_io.h SUBFOLDER nifti LIBRARY nifti2
  IMPORTS nifti_datatype_string nifti_dmat44_to_quatern nifti_quatern_to_dmat44 nifti_swap_as_nifti1
    nifti_swap_as_nifti2)
vxk_io_library(TEEM "NRRD" HEADER teem/nrrd.h LIBRARY teem
  IMPORTS airEnumStr airMyEndian biffGetDone nrrdBiffKey nrrdElementNumber nrrdElementSize
    nrrdEncodingBzip2 nrrdEncodingGzip nrrdEncodingRaw nrrdIoStateNew nrrdIoStateNix nrrdNew
    nrrdNuke nrrdRead nrrdSpatialAxesGet nrrdStateVerboseIO nrrdType nrrdTypeIsIntegral)
# minc.h includes hdf5.h.
find_path(VXK_HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial)
if(VXK_HDF5_INCLUDE_DIR)
  list(APPEND io_includes ${VXK_HDF5_INCLUDE_DIR})
endif()
vxk_io_library(MINC "MINC" HEADER minc.h LIBRARY minc2)
vxk_io_library(HDF5 "HDF5 transforms" HEADER hdf5.h SUBFOLDER hdf5/serial LIBRARY hdf5
  ALIAS hdf5_serial)
vxk_io_library(TIFF "TIFF" HEADER tiffio.h LIBRARY tiff SYMBOL TIFFOpenExt
  IMPORTS TIFFClose TIFFComputeStrip TIFFComputeTile TIFFCurrentDirOffset
    TIFFDeferStrileArrayWriting TIFFFdOpenExt TIFFForceStrileArrayWriting TIFFGetField
    TIFFGetStrileByteCount TIFFGetStrileOffset TIFFGetTagListCount TIFFGetTagListEntry
    TIFFIsBigEndian TIFFIsBigTIFF TIFFIsByteSwapped TIFFIsCODECConfigured TIFFIsTiled
    TIFFLastDirectory TIFFNumberOfStrips TIFFNumberOfTiles TIFFOpenOptionsAlloc TIFFOpenOptionsFree
    TIFFOpenOptionsSetErrorHandlerExtR TIFFOpenOptionsSetWarningHandlerExtR TIFFReadDirectory
    TIFFReadEncodedStrip TIFFReadEncodedTile TIFFSetDirectory TIFFSetField TIFFSetSubDirectory
    TIFFStripSize64 TIFFWriteCheck TIFFWriteDirectory TIFFWriteRawStrip TIFFWriteScanline)
vxk_io_library(PNG "PNG" HEADER png.h LIBRARY png
  IMPORTS png_create_info_struct png_create_read_struct png_create_write_struct
    png_destroy_read_struct png_destroy_write_struct png_get_PLTE png_get_bit_depth png_get_channels
    png_get_color_type png_get_image_height png_get_image_width png_get_io_ptr png_get_pHYs
    png_get_rowbytes png_get_sBIT png_get_sCAL png_get_tRNS png_get_user_chunk_ptr png_get_valid
    png_longjmp png_read_end png_read_info png_read_row png_read_update_info png_set_IHDR
    png_set_compression_level png_set_interlace_handling png_set_longjmp_fn png_set_packing
    png_set_palette_to_rgb png_set_read_fn png_set_read_user_chunk_fn png_set_swap
    png_set_user_limits png_set_write_fn png_write_end png_write_info png_write_row)
vxk_io_library(XML "XML metadata" HEADER libxml/parser.h SUBFOLDER libxml2 LIBRARY xml2
  IMPORTS xmlCheckUTF8 xmlChildElementCount xmlCreateIntSubset xmlDocDumpFormatMemory
    xmlDocGetRootElement xmlDocSetRootElement xmlFirstElementChild xmlFree xmlFreeDoc
    xmlGetLastError xmlGetLineNo xmlGetProp xmlHasProp xmlInitParser xmlNewDoc xmlNewDocNode
    xmlNewProp xmlNewTextChild xmlNextElementSibling xmlReadDoc)
vxk_io_library(JANSSON "JSON" HEADER jansson.h LIBRARY jansson
  IMPORTS json_array json_array_append_new json_array_get json_array_size json_delete json_dumps
    json_integer_value json_loads json_object_get json_pack json_string_value json_unpack
    json_unpack_ex)
vxk_io_library(CSV "tables of points" HEADER csv.h LIBRARY csv
  IMPORTS csv_fini csv_free csv_init csv_parse csv_set_blk_size csv_set_delim csv_write)

vxk_add_library(voxkern_io SOURCES ${io_sources} LINK m pthread ${CMAKE_DL_LIBS})
target_compile_definitions(voxkern_io_objects PRIVATE ${io_definitions})
target_include_directories(voxkern_io_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(voxkern_io_objects SYSTEM PRIVATE ${io_includes})
target_link_libraries(voxkern_io PUBLIC voxkern)
target_link_libraries(voxkern_io_static PUBLIC voxkern_static)
