// Sets up jemalloc. Actors free on one thread what they made on another, which costs glibc's
// allocator a quarter of a busy server's time.
#include <jemalloc/jemalloc.h>
#include <sys/mman.h>
#include <cstddef>

// The default of an arena for each thread would add a tenth to an idle agent's memory.
const char* malloc_conf = "narenas:2,tcache_max:1024";

// jemalloc maps more each time that it grows. Huge pages would bloat a small heap, but spare a
// large one most of its page faults and TLB misses. The linker sends jemalloc's calls here: its own
// extent hooks would do too, but with any set, a thread that has only freed can deadlock.
extern "C" {
decltype(mmap) __real_mmap;

void* __wrap_mmap(void* wanted, std::size_t size, int access, int flags, int file, off_t offset) {
  constexpr std::size_t large_growth = std::size_t{32} << 20U;
  void* const start = __real_mmap(wanted, size, access, flags, file, offset);
  if (start != MAP_FAILED && (flags & MAP_ANONYMOUS) != 0 && size >= large_growth) {
    madvise(start, size, MADV_HUGEPAGE);
  }
  return start;
}
}
