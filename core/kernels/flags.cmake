# Only these files may use instructions that some CPU of the architecture lacks.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mpopcnt")
    set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/avx512.c PROPERTIES
                                COMPILE_OPTIONS "-mavx512f;-mavx512bw;-mavx512vl;-mavx512vnni")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/neon_dot.c PROPERTIES
                                COMPILE_OPTIONS -march=armv8.2-a+dotprod)
endif()
