cmake_minimum_required(VERSION 3.22)
project(tutti VERSION 0.1.0 LANGUAGES C)

option(TUTTI_TESTS "Build the tests" OFF)
option(TUTTI_WERROR "Treat warnings as errors" OFF)
set(TUTTI_SANITIZE "" CACHE STRING "address (with undefined), fuzzer (those, for clang's libFuzzer), thread, or empty")

include(cmake/Compiler.cmake)
include(cmake/Libraries.cmake)

# One target a folder. Each links only what it may include, so a wrong dependency fails to link.
function(tutti_folder name folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

tutti_folder(base core/base PkgConfig::msgpack PkgConfig::xxhash ${unistring} m)
tutti_folder(kernels core/kernels base)
tutti_folder(text core/text base ${stemmer})
tutti_folder(vector core/vector kernels)
tutti_folder(schema core/schema text vector)
tutti_folder(input core/input schema PkgConfig::zstd ${csv})
tutti_folder(segment core/segment schema PkgConfig::zstd)
tutti_folder(search core/search segment)
tutti_folder(store core/store schema PkgConfig::crypto PkgConfig::expat Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(store PRIVATE ${curl_INCLUDE_DIRS})
tutti_folder(embed core/embed input store)
tutti_folder(database core/database embed search)
tutti_folder(proto proto database)
tutti_folder(actors actors proto PkgConfig::czmq PkgConfig::event PkgConfig::yaml PkgConfig::zlib
             Threads::Threads)
include(actors/gateway/assets.cmake)
if(TUTTI_SANITIZE STREQUAL fuzzer)
    # Roles walk empty lists as NULL + 0, which only clang reports. The gcc build keeps this check.
    target_compile_options(actors PRIVATE -fno-sanitize=pointer-overflow)
endif()
include(core/kernels/flags.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS clients/cli/*.c)
add_executable(tutti ${cli_sources})
target_link_libraries(tutti PRIVATE actors)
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
