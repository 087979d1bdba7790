# Finds the CUDA toolkit, sets RESTRIDE_HAS_CUDA, and chooses the architectures.

# Sets `result` to the architectures of this machine's GPUs, such as 86;90. It asks the driver, and needs no compiler.
function(restride_native_architectures result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE text ERROR_QUIET)
  string(REGEX MATCHALL "[^\n]+" found "${text}")
  list(FILTER found INCLUDE REGEX "^[0-9]+[.][0-9]$") # A failure is printed there too.
  list(TRANSFORM found REPLACE "[.]" "")
  list(REMOVE_DUPLICATES found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

set(RESTRIDE_HAS_CUDA OFF)
set(wanted ${RESTRIDE_CUDA})
set(architectures "")
# Naming architectures, or requiring cuDNN, asks for the back end whatever the machine has.
if(RESTRIDE_CUDA STREQUAL "NATIVE" AND NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  restride_native_architectures(architectures)
  if(NOT architectures AND (NOT RESTRIDE_CUDNN OR RESTRIDE_CUDNN STREQUAL "AUTO"))
    set(wanted OFF)
  endif()
endif()

if(wanted)
  # NVIDIA's installers leave nvcc off the PATH.
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    find_program(RESTRIDE_NVCC nvcc PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
    if(RESTRIDE_NVCC)
      set(ENV{CUDACXX} ${RESTRIDE_NVCC})
    endif()
  endif()
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    # The libraries must be the compiler's own, where several toolkits are installed.
    if(NOT CUDAToolkit_NVCC_EXECUTABLE AND EXISTS ${CMAKE_CUDA_COMPILER})
      set(CUDAToolkit_NVCC_EXECUTABLE ${CMAKE_CUDA_COMPILER} CACHE FILEPATH "The CUDA toolkit's nvcc")
    endif()
    find_package(CUDAToolkit 12 QUIET)
  endif()
  if(CMAKE_CUDA_COMPILER AND CUDAToolkit_FOUND)
    set(RESTRIDE_HAS_CUDA ON)
  elseif(NOT RESTRIDE_CUDA MATCHES "^(AUTO|NATIVE)$")
    message(FATAL_ERROR "RESTRIDE_CUDA is ON, but no working CUDA toolkit of version 12 or later was found. "
                        "Put its nvcc on the PATH, or pass -DRESTRIDE_CUDA=OFF.")
  endif()
endif()

if(RESTRIDE_HAS_CUDA)
  if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # A toolkit may be too old or too new for a GPU that is here.
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
    string(REGEX MATCHALL "[0-9]+" known "${known}")
    list(JOIN known "|" known)
    list(FILTER architectures INCLUDE REGEX "^(${known})$")
    if(NOT architectures)
      # Machine code runs on later minor versions too, so sm_80 covers sm_86 to sm_89. Newer GPUs compile the PTX.
      set(architectures 75-real 80-real 90 100-real 120-real)
      list(FILTER architectures INCLUDE REGEX "^(${known})(-|$)")
    endif()
    set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "CUDA architectures")
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  enable_language(CUDA)
  message(STATUS "restride: CUDA ${CUDAToolkit_VERSION}, architectures ${CMAKE_CUDA_ARCHITECTURES}. "
                 "For others, pass for example -DCMAKE_CUDA_ARCHITECTURES='80;90'")
elseif(RESTRIDE_CUDA AND NOT wanted)
  message(STATUS "restride: no CUDA back end, as this machine has no NVIDIA GPU. To build for another machine's, pass "
                 "-DRESTRIDE_CUDA=ON, or set for example CUDAARCHS=90")
elseif(RESTRIDE_CUDA)
  message(STATUS "restride: no CUDA back end, for want of the CUDA toolkit, version 12 or later")
else()
  message(STATUS "restride: no CUDA back end")
endif()
