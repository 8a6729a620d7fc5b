# Declares what library.c loads at run time: outside libraries, and our own modules over them.
set(io_module_folder voxkern-modules)
file(WRITE ${PROJECT_BINARY_DIR}/io-libraries.txt "")

# Enters <name> in the catalogue, with our module that provides it and the system's packages that
# hold the further arguments, which are paths of libraries.
function(vxk_catalogue name module)
  set(packages "")
  foreach(path IN LISTS ARGN)
    file(REAL_PATH ${path} path)
    execute_process(COMMAND dpkg-query --search ${path} OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" owner "${owner}")
    list(APPEND packages ${owner})
  endforeach()
  list(REMOVE_DUPLICATES packages)
  list(JOIN packages " " packages)
  set_property(GLOBAL APPEND_STRING PROPERTY VXK_CATALOGUE
    "{\"${name}\", \"${module}\", \"${packages}\"},\n")
endfunction()

function(vxk_write_catalogue)
  get_property(rows GLOBAL PROPERTY VXK_CATALOGUE)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/imports/catalogue.inc CONTENT "${rows}")
endfunction()

function(vxk_place_module target)
  set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${io_module_folder})
  set_target_properties(${target} PROPERTIES PREFIX "" INSTALL_RPATH ""
    LIBRARY_OUTPUT_DIRECTORY ${folder} RUNTIME_OUTPUT_DIRECTORY ${folder})
  set_property(GLOBAL APPEND PROPERTY VXK_MODULES ${target})
endfunction()

# Installs a program or a MODULE library of ours where vxki_find_module() finds it, and puts it in
# the wheel. It may link anything but voxkern, which its host may hold statically. The further
# arguments are the paths of the outside libraries that it links.
function(vxk_io_module target)
  vxk_place_module(${target})
  install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${io_module_folder})
  vxk_catalogue(${target}.so ${target}.so ${ARGN})
endfunction()

# A module with no code, which only links the library <path>. auditwheel sees that link, and so puts
# the library in the wheel, under a name that cannot meet another copy's.
function(vxk_carrier_module target path)
  file(CONFIGURE OUTPUT empty.c CONTENT "typedef int vxki_no_code;\n")
  add_library(${target} MODULE ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  target_link_options(${target} PRIVATE LINKER:--no-as-needed)
  target_link_libraries(${target} PRIVATE ${path})
  vxk_place_module(${target})
endfunction()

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
  string(TOLOWER voxkern_with_${name} carrier)
  vxk_catalogue(${soname} ${carrier}.so ${path})
  if(VXK_BUILD_PYTHON)
    vxk_carrier_module(${carrier} ${VXK_${name}_LIBRARY})
  endif()
  if(arg_IMPORTS)
    vxk_write_imports()
  else()
    list(APPEND io_definitions VXKI_${name}_SONAME="${soname}" VXKI_${name}_PATH="${path}")
  endif()
  foreach(list io_definitions io_includes io_sources)
    set(${list} "${${list}}" PARENT_SCOPE)
  endforeach()
endfunction()
