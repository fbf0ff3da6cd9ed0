// A job may start a container whose glibc is older than the one that this library was built with.
// These are the only functions of the library that have newer versions than glibc 2.17.
#pragma once

#if defined(__x86_64__)
__asm__(".symver dlsym, dlsym@GLIBC_2.2.5\n.symver dladdr, dladdr@GLIBC_2.2.5");
#elif defined(__aarch64__)
__asm__(".symver dlsym, dlsym@GLIBC_2.17\n.symver dladdr, dladdr@GLIBC_2.17");
#endif
