# Script: writes the man page OUTPUT from TEMPLATE and the help of TOOL, so the two cannot differ.
function(read_help variable)
  execute_process(COMMAND ${TOOL} ${ARGN} --help OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

read_help(overview)
string(REGEX MATCHALL "\n  [a-z][a-z-]*" names "${overview}")
list(TRANSFORM names STRIP)
set(COMMANDS "")
foreach(name IN LISTS names)
  read_help(text ${name})
  string(REGEX REPLACE "^Usage: ([^\n]*)" ".SS ${name}\n\\\\fB\\1\\\\fR\n.PP" text "${text}")
  string(REGEX REPLACE "(Examples?:) +" "\\1\n " text "${text}")
  string(REGEX REPLACE "\n +voxkern " "\n  voxkern " text "${text}")
  string(REGEX REPLACE "\n                +" " " text "${text}") # A flag's further lines.
  string(REGEX REPLACE "\n +((-[a-zA-Z], )?--[^ \n]+( [^ \n]+)?)  +" "\n.TP\n\\\\fB\\1\\\\fR\n"
    text "${text}")
  string(REGEX REPLACE "\n+\\.TP" "\n.TP" text "${text}")
  string(REGEX REPLACE "\n\n+" "\n.PP\n" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(APPEND COMMANDS "${text}")
endforeach()
string(STRIP "${COMMANDS}" COMMANDS)
configure_file(${TEMPLATE} ${OUTPUT} @ONLY)
file(TOUCH ${OUTPUT}) # An unchanged page would otherwise stay out of date.
