find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

pkg_check_modules(czmq REQUIRED IMPORTED_TARGET libczmq libzmq)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(curl REQUIRED libcurl>=7.85) # loaded on first use, not linked
pkg_check_modules(event REQUIRED IMPORTED_TARGET libevent_core libevent_openssl libssl)
pkg_check_modules(expat REQUIRED IMPORTED_TARGET expat)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
# Debian 13 has the first name, Debian 12 the second.
pkg_search_module(msgpack REQUIRED IMPORTED_TARGET msgpack-c msgpack)

# These ship no pkg-config file.
find_library(csv csv REQUIRED)
find_library(stemmer stemmer REQUIRED)
find_library(unistring unistring REQUIRED)
