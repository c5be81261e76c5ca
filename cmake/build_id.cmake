# cmake -DROOT=... -DTOOLCHAIN=... -DOUTPUT=... -P build_id.cmake
#
# Writes the source that defines build_id(). Only contents count, so two builds of one source by
# one compiler can share a plan.
file(GLOB_RECURSE sources RELATIVE "${ROOT}"
  "${ROOT}/formats/*.cpp" "${ROOT}/formats/*.h" "${ROOT}/lib/*.cpp" "${ROOT}/lib/*.h")
set(state "${TOOLCHAIN}")
foreach(source IN LISTS sources)
  file(SHA256 "${ROOT}/${source}" digest)
  string(APPEND state "${digest}")
endforeach()
string(SHA256 id "${state}")
string(SUBSTRING "${id}" 0 16 id)
file(WRITE "${OUTPUT}"
  "namespace shard { const char* build_id() { return \"build ${id}\"; } }\n")
