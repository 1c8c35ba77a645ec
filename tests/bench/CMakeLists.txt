# Every case at a tiny scale, for its checks alone: no figure is judged. A case's larger size is the
# same code.
function(troupe_bench_pass name only skip)
  add_test(NAME bench.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.py $<TARGET_FILE:troupe>
                                      --scale=0.02 --only=${only} --skip=${skip})
  set_tests_properties(bench.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

troupe_bench_pass(targets targets "")
troupe_bench_pass(wide wide "*_x10")
