# The file format library. Every outside library is optional, and none is linked: see
# libraries/library.h.
set(io_definitions "")
set(io_includes "")
file(GLOB_RECURSE io_sources CONFIGURE_DEPENDS *.c)

include(libraries/Libraries.cmake)

vxk_io_library(ISAL "gzip and zlib streams" HEADER isa-l.h LIBRARY isal
  IMPORTS crc32_iscsi isal_deflate isal_deflate_init isal_inflate isal_inflate_init
    isal_inflate_reset)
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
vxk_io_library(HDF5 "HDF5" HEADER hdf5.h SUBFOLDER hdf5/serial LIBRARY hdf5 ALIAS hdf5_serial
  IMPORTS H5Aexists H5Aget_space H5Aget_type H5Aopen H5Aread H5Dcreate2 H5Dget_chunk_storage_size
    H5Dget_create_plist H5Dget_num_chunks H5Dget_offset H5Dget_space H5Dget_storage_size H5Dget_type
    H5Dopen2 H5Dread H5Dread_chunk H5Dvlen_reclaim H5Dwrite H5Eget_auto2 H5Eset_auto2 H5Ewalk2
    H5Fcreate H5Fflush H5Fget_file_image H5Fget_name H5Fget_vfd_handle H5Fopen H5Gcreate2
    H5Gget_info H5Gget_objinfo H5Giterate H5Gopen2 H5Idec_ref H5Iget_file_id H5Iget_name H5Iget_type
    H5Lexists H5Oopen H5P_CLS_FILE_ACCESS_ID_g H5P_CLS_LINK_ACCESS_ID_g H5Pcreate
    H5Pfill_value_defined H5Pget_chunk H5Pget_chunk_opts H5Pget_external_count H5Pget_fill_value
    H5Pget_filter2 H5Pget_layout H5Pget_nfilters H5Pget_virtual_count H5Pget_virtual_dsetname
    H5Pget_virtual_filename H5Pget_virtual_srcspace H5Pget_virtual_vspace H5Pset_cache
    H5Pset_elink_cb H5Pset_fapl_core H5Pset_fapl_sec2 H5Rdereference2 H5Screate_simple
    H5Sget_regular_hyperslab H5Sget_select_npoints H5Sget_select_type H5Sget_simple_extent_dims
    H5Sget_simple_extent_ndims H5Sget_simple_extent_npoints H5Sselect_hyperslab H5T_C_S1_g
    H5T_NATIVE_DOUBLE_g H5T_STD_REF_OBJ_g H5Tcopy H5Tequal H5Tget_class H5Tget_fields H5Tget_order
    H5Tget_precision H5Tget_sign H5Tget_size H5Tis_variable_str H5Tset_offset H5Tset_precision
    H5Tset_size H5Tset_strpad H5Tvlen_create H5Zfilter_avail H5free_memory H5open
    H5P_CLS_DATASET_CREATE_ID_g H5Pset_layout H5Fset_libver_bounds)
vxk_io_library(BLOSC "Blosc and OME-Zarr" HEADER blosc.h LIBRARY blosc
  IMPORTS blosc_cbuffer_validate blosc_compress_ctx blosc_decompress_ctx)
vxk_io_library(ZSTD "Zstandard" HEADER zstd.h LIBRARY zstd IMPORTS ZSTD_decompress ZSTD_isError)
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
  IMPORTS xmlAddPrevSibling xmlCheckUTF8 xmlChildElementCount xmlCreateIntSubset
    xmlDocDumpFormatMemoryEnc xmlDocGetRootElement xmlDocSetRootElement
    xmlFirstElementChild xmlFree xmlFreeDoc xmlFreeNode xmlGetLastError xmlGetLineNo xmlGetProp
    xmlHasProp xmlInitParser xmlNewDoc xmlNewDocNode xmlNewProp xmlNewTextChild
    xmlNextElementSibling xmlReadDoc xmlUnlinkNode)
vxk_io_library(JANSSON "JSON" HEADER jansson.h LIBRARY jansson
  IMPORTS json_array json_array_append_new json_array_get json_array_size json_delete json_dumps
    json_integer_value json_loads json_number_value json_object_get json_pack json_string_value
    json_unpack json_unpack_ex)
vxk_io_library(CSV "tables of points" HEADER csv.h LIBRARY csv
  IMPORTS csv_fini csv_free csv_init csv_parse csv_set_blk_size csv_set_delim csv_write)

vxk_write_catalogue()
vxk_add_library(voxkern_io SOURCES ${io_sources} LINK m pthread ${CMAKE_DL_LIBS})
target_compile_definitions(voxkern_io_objects PRIVATE ${io_definitions})
target_include_directories(voxkern_io_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(voxkern_io_objects SYSTEM PRIVATE ${io_includes})
target_link_libraries(voxkern_io PUBLIC voxkern)
target_link_libraries(voxkern_io_static PUBLIC voxkern_static)
add_subdirectory(images/dicom/module)
