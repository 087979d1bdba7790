# As in the folder above, the programs take nothing from the other tests. julia/ and pytest run the other two.
foreach(language c cpp)
  set(name compatibility_0_2_${language}_test)
  add_executable(${name} program.${language})
  restride_configure_target(${name})
  target_compile_options(${name} PRIVATE -O0) # Much quicker to compile.
  target_link_libraries(${name} PRIVATE restride::restride)
  if(TARGET restride::files)
    target_link_libraries(${name} PRIVATE restride::files)
    target_compile_definitions(${name} PRIVATE WITH_FILES)
  endif()
  set_target_properties(${name} PROPERTIES C_STANDARD 99 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name}) # It writes its files in the working directory.
endforeach()

if(TARGET restride_cli)
  add_test(NAME compatibility_0_2_cli_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/program.sh $<TARGET_FILE:restride_cli>)
endif()
