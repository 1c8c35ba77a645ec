# Every case at a tiny scale, for its checks alone: no figure is judged. A case's larger size is the
# same code.
function(troupe_bench_pass name scale)
  add_test(NAME bench.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.py $<TARGET_FILE:troupe>
                                      --scale=${scale} --only=${name} --skip=*_x10)
  set_tests_properties(bench.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

troupe_bench_pass(targets 0.02)
troupe_bench_pass(wide 0.02)
troupe_bench_pass(large 0.005)
