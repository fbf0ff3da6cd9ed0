# The wheel, the tarball and the builds from source. Only `./dev test --portable` runs these tests,
# after `./dev package`. They need root, in order to become an unprivileged user.
foreach(name IN ITEMS Wheel Tarball FromSource WithoutRoot)
  add_test(NAME Portable.${name}
    COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/portable_test.py --verbose ${name})
  set_tests_properties(Portable.${name} PROPERTIES LABELS portable TIMEOUT 2400)
endforeach()

# This one builds everything again and repeats the default tests, so it needs `--portable=all`.
set_tests_properties(Portable.WithoutRoot PROPERTIES LABELS portable_on_demand)
