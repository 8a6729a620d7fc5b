# Script: writes the C file OUTPUT, which holds the text of each of FILES under its path below
# kernels_cl or kernels_cu.
set(arrays "")
set(rows "")
foreach(path IN LISTS FILES)
  string(REGEX REPLACE "^.*/kernels_c[lu]/" "" name ${path})
  string(MAKE_C_IDENTIFIER ${name} identifier)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char ${identifier}[] = {${bytes}0};\n")
  string(APPEND rows "    {\"${name}\", (const char *)${identifier}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"common/runtime/embedded.h\"\n${arrays}"
  "const vxki_embedded_file vxki_embedded_files[] = {\n${rows}    {0}};\n")
