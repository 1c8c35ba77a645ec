// Sets up jemalloc. Actors free on one thread what they made on another, which costs glibc's
// allocator a quarter of a busy server's time.
#include <fmt/format.h>
#include <jemalloc/jemalloc.h>
#include <sys/mman.h>
#include <cstddef>

// The default of an arena for each thread would add a tenth to an idle agent's memory.
const char* malloc_conf = "narenas:2,tcache_max:1024";

namespace troupe {
namespace {

constexpr int arenas = 2;

// An arena asks for more each time that it grows. Huge pages would bloat a small heap, but spare a
// large one most of its page faults and TLB misses.
constexpr std::size_t large_growth = std::size_t{16} << 20U;

extent_hooks_t hooks;
extent_alloc_t* plain_growth = nullptr;

void* grow(extent_hooks_t* own, void* wanted, std::size_t size, std::size_t alignment, bool* zero,
           bool* commit, unsigned arena) {
  void* const start = plain_growth(own, wanted, size, alignment, zero, commit, arena);
  if (start != nullptr && size >= large_growth) madvise(start, size, MADV_HUGEPAGE);
  return start;
}

// False agrees to it, and neighbouring mappings need no work to be one. jemalloc's own hook sets up
// the thread's cache first, under the arena's lock, which deadlocks a thread that has only freed.
bool merge(extent_hooks_t* /*own*/, void* /*first*/, std::size_t /*first_size*/, void* /*second*/,
           std::size_t /*second_size*/, bool /*committed*/, unsigned /*arena*/) {
  return false;
}

[[gnu::constructor]] void use_huge_pages_once_large() {
  extent_hooks_t* plain = nullptr;
  std::size_t size = sizeof(extent_hooks_t*);
  if (mallctl("arena.0.extent_hooks", &plain, &size, nullptr, 0) != 0) return;
  hooks = *plain;
  plain_growth = plain->alloc;
  hooks.alloc = grow;
  hooks.merge = merge;
  extent_hooks_t* chosen = &hooks;
  for (int arena = 0; arena < arenas; ++arena) {
    mallctl(fmt::format("arena.{}.extent_hooks", arena).c_str(), nullptr, nullptr, &chosen, size);
  }
}

}  // namespace
}  // namespace troupe
