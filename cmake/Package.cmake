# `cpack` makes one .deb, of the command, the libraries and the headers.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The voxkern maintainers")
set(CPACK_PACKAGE_DESCRIPTION
  "Registration, filters, bead detection, resampling and cone-beam CT, through\n\
OpenCL or CUDA. This package holds the command, the C libraries and their headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

# dpkg-shlibdeps cannot see what is loaded at run time: an OpenCL driver, and the formats' libraries.
set(depends "")
if(VXK_WITH_OPENCL)
  list(APPEND depends "pocl-opencl-icd | opencl-icd")
endif()
if(VXK_BUILD_IO)
  file(STRINGS ${PROJECT_BINARY_DIR}/io-libraries.txt libraries)
  foreach(library IN LISTS libraries)
    execute_process(COMMAND dpkg-query --search ${library} OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" owner "${owner}")
    list(APPEND depends ${owner})
  endforeach()
endif()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

# These libraries are only headers, so their code is in ours, and their notices must go with it.
foreach(name dlpack vkfft xxhash)
  install(FILES /usr/share/doc/lib${name}-dev/copyright RENAME copyright.${name} TYPE DOC OPTIONAL)
endforeach()
include(CPack)
