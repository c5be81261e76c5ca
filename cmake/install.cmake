# `cmake --install`, and the Debian package that CPack makes of it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Other programs link one shared library, so they do not need the headers of our dependencies.
# These modules define the public API, and the linker takes the rest as they need it.
add_library(shard_shared SHARED)
foreach(module base loader pipeline jobs_audit jobs_bench jobs_check jobs_convert jobs_edit
    jobs_export jobs_inspect jobs_pack)
  target_sources(shard_shared PRIVATE $<TARGET_OBJECTS:shard_${module}>)
endforeach()
target_link_libraries(shard_shared PRIVATE shard::shard)
set(exports "${PROJECT_SOURCE_DIR}/packaging/exports.map")
target_link_options(shard_shared PRIVATE "LINKER:--version-script,${exports}")
target_compile_features(shard_shared INTERFACE cxx_std_20)
set_target_properties(shard_shared PROPERTIES
  OUTPUT_NAME shard EXPORT_NAME shard VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" LINK_DEPENDS "${exports}")

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/shard")
install(TARGETS shard_shared EXPORT shard INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT shard FILE shardConfig.cmake NAMESPACE shard:: DESTINATION ${config_folder})
write_basic_package_version_file(shardConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/shardConfigVersion.cmake" DESTINATION ${config_folder})
install(DIRECTORY lib/include/shard TYPE INCLUDE)
install(TARGETS shard_network DESTINATION lib) # the tools look there, even if LIBDIR is lib64
if(TARGET shard_avif)
  install(TARGETS shard_avif DESTINATION lib)
endif()

foreach(tool shardpack shardcheck shardbench)
  add_custom_command(OUTPUT ${tool}.1
    COMMAND sh "${PROJECT_SOURCE_DIR}/packaging/man_page.sh" $<TARGET_FILE:${tool}> ${tool}.1
    DEPENDS ${tool} packaging/man_page.sh
    VERBATIM)
  install(TARGETS ${tool})
  install(FILES "${PROJECT_BINARY_DIR}/${tool}.1" DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES packaging/completion.bash RENAME ${tool}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES packaging/completion.zsh RENAME _${tool}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endforeach()
add_custom_target(man_pages ALL DEPENDS shardpack.1 shardcheck.1 shardbench.1)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/shardpack)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/shardpack)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME shardpack)
set(CPACK_PACKAGE_CONTACT "The shardpack project")
set(CPACK_PACKAGE_DESCRIPTION "shardpack packs files into WebDataset, TFRecord or MDS shards.
shardcheck verifies the shards and audits their images and labels.
shardbench measures whether a node reads them fast enough for its GPUs.

This package does not support Parquet, which needs Apache Arrow. For Parquet,
use the same tools from shardpack's Python wheel:
  pip install 'WHEEL_FILE[parquet]'
See /usr/share/doc/shardpack/docs/guides/install.md.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${PROJECT_SOURCE_DIR}/packaging/triggers")
include(CPack)
