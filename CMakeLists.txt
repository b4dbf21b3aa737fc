# The C++ tests, and the compile commands for clang-tidy. binding.gyp builds what ships.
cmake_minimum_required(VERSION 3.18)
project(archil_bench CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(SANITIZE "" CACHE STRING "The value of -fsanitize, if any")

find_package(Threads REQUIRED)
find_package(doctest REQUIRED)

add_compile_options(-Wall -Wextra -Werror)
if(SANITIZE)
  add_compile_options(-fsanitize=${SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SANITIZE})
endif()

file(GLOB engine_sources CONFIGURE_DEPENDS native/data/*.cc native/io/*.cc native/loops/*.cc native/threads/*.cc)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  file(GLOB trace_sources CONFIGURE_DEPENDS native/trace/*.cc)
endif()
string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
# Not STATIC: no code refers to a loop, so the linker would leave the loops in the archive.
add_library(engine OBJECT ${engine_sources} ${trace_sources} native/os/posix.cc native/os/ring.cc native/os/${system}.cc)
target_include_directories(engine PUBLIC native)
target_link_libraries(engine PUBLIC Threads::Threads)

file(GLOB test_sources CONFIGURE_DEPENDS native/test/*.cc)
add_executable(engine_tests ${test_sources})
target_link_libraries(engine_tests PRIVATE engine doctest::doctest)

# Never built here: it only gives addon.cc a compile command.
add_library(addon OBJECT EXCLUDE_FROM_ALL native/addon.cc)
target_include_directories(addon SYSTEM PRIVATE ${CMAKE_JS_INC})
target_compile_definitions(addon PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_link_libraries(addon PRIVATE engine)
