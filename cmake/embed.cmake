# Writes OUTPUT, a source file whose FUNCTION returns the text of FILES, named relative to ROOT.
cmake_minimum_required(VERSION 3.22)

set(source "#include \"base/embedded.hpp\"\n\nnamespace warpline {\n\n")
string(APPEND source "std::span<const EmbeddedFile> ${FUNCTION}() {\n")
string(APPEND source "  static constexpr EmbeddedFile kFiles[] = {\n")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH path ${ROOT} ${file})
  file(READ ${file} text)
  string(APPEND source "      {\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
string(APPEND source "  };\n  return kFiles;\n}\n\n}  // namespace warpline\n")
file(WRITE ${OUTPUT} "${source}")
