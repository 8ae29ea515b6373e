cmake_minimum_required(VERSION 3.22)
project(tutti VERSION 0.1.0 LANGUAGES C)

option(TUTTI_TESTS "Build the tests" OFF)
option(TUTTI_WERROR "Treat warnings as errors" OFF)
set(TUTTI_SANITIZE "" CACHE STRING "address (with undefined), fuzzer (those, for clang's libFuzzer), thread, or empty")

include(cmake/Compiler.cmake)
include(cmake/Libraries.cmake)
include(cmake/Folders.cmake)

# Every source folder, lowest first, with what it uses.
tutti_folder(core/base PkgConfig::msgpack PkgConfig::xxhash ${unistring} Threads::Threads m)
tutti_folder(core/kernels core/base)
tutti_folder(core/text core/base ${stemmer})
tutti_folder(core/vector core/kernels)
tutti_folder(core/schema core/text core/vector)
tutti_folder(core/input core/schema PkgConfig::zstd ${csv})

tutti_folder(core/io/http core/base ${CMAKE_DL_LIBS})
tutti_folder(core/io/store/bucket core/base PkgConfig::expat)
foreach(service s3 gcs azure)
    tutti_folder(core/io/store/${service} core/io/http core/io/store/bucket PkgConfig::crypto)
endforeach()
tutti_folder(core/io/store core/io/store/s3 core/io/store/gcs core/io/store/azure)
tutti_folder(core/embed core/input core/io/http)

tutti_folder(core/segment/file core/schema)
foreach(part postings columns vectors titles)
    tutti_folder(core/segment/${part} core/segment/file)
endforeach()
tutti_folder(core/segment core/segment/postings core/segment/columns core/segment/vectors
             core/segment/titles PkgConfig::zstd)

tutti_folder(core/search/collect core/segment)
foreach(part keyword vector filter suggest aggregate)
    tutti_folder(core/search/${part} core/search/collect)
endforeach()
tutti_folder(core/search/highlight core/search/keyword)
tutti_folder(core/search/plan core/search/keyword core/search/vector core/search/filter
             core/search/suggest)

tutti_folder(core/index/manifest core/io/store core/search/vector)
tutti_folder(core/index/replicate core/index/manifest)
tutti_folder(core/index/merge core/index/manifest core/input)
tutti_folder(core/index/commit core/index/merge core/embed core/search/filter)
tutti_folder(core/index/ingest core/index/commit)
tutti_folder(core/index/maintain core/index/commit core/search/plan)

tutti_folder(proto core/index/ingest core/index/replicate core/search/aggregate core/search/plan)
tutti_folder(proto/api proto core/index/maintain)
tutti_folder(proto/plan proto/api)

tutti_folder(actors/runtime proto PkgConfig::czmq)
tutti_folder(actors/coordinator/cluster proto)
tutti_folder(actors/coordinator/job actors/coordinator/cluster actors/runtime proto/api)
tutti_folder(actors/coordinator/rpc actors/coordinator/job)
tutti_folder(actors/coordinator/pipelines actors/coordinator/rpc proto/plan)
tutti_folder(actors/coordinator actors/coordinator/pipelines)
tutti_folder(actors/aggregator actors/runtime)
tutti_folder(actors/scanner actors/runtime core/search/highlight)
tutti_folder(actors/replica actors/runtime)
tutti_folder(actors/ingestor actors/runtime core/index/maintain proto/plan)
tutti_folder(actors/transport actors/runtime)
tutti_folder(actors/node actors/coordinator actors/aggregator actors/scanner actors/replica
             actors/ingestor actors/transport)
tutti_folder(actors/config actors/transport proto/api PkgConfig::yaml)
tutti_folder(actors/gateway/http core/base PkgConfig::zlib PkgConfig::zstd)
tutti_folder(actors/gateway/server actors/gateway/http actors/runtime proto/api PkgConfig::event)
tutti_folder(actors/gateway/routes actors/gateway/server)
tutti_folder(actors/gateway actors/gateway/routes actors/node)

tutti_folder(clients/backend actors/node)
tutti_folder(clients/remote clients/backend)
tutti_folder(clients/cli clients/remote actors/config actors/gateway)

target_include_directories(core_io_http PRIVATE ${curl_INCLUDE_DIRS})
include(core/kernels/flags.cmake)
include(actors/gateway/assets.cmake)

add_executable(tutti clients/cli/main.c)
target_link_libraries(tutti PRIVATE clients_cli)
target_compile_definitions(tutti PRIVATE TUTTI_VERSION="${PROJECT_VERSION}")
set_target_properties(tutti PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
include(GNUInstallDirs)
install(TARGETS tutti)
include(clients/lib/library.cmake)

if(TUTTI_TESTS OR TUTTI_SANITIZE)
    enable_testing()
    add_subdirectory(tests)
    pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson) # the reference for our JSON parser
    target_link_libraries(test_json_parse PRIVATE PkgConfig::jansson)
endif()
