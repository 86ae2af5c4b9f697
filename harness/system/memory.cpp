#include "system/memory.hpp"

#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <malloc.h>
#include <algorithm>
#include <atomic>
#include <fstream>
#include <sstream>
#include <vector>

namespace pcclab {
namespace {

void add_machine_limit(const std::filesystem::path& root, std::vector<Bytes>& limits) {
    std::ifstream file{root / "proc/meminfo"};
    std::optional<Bytes> free;
    for (std::string line; std::getline(file, line);) {
        std::string key;
        std::int64_t kibibytes = 0;
        std::istringstream{line} >> key >> kibibytes;
        if (key == "MemAvailable:") free = 1_KiB * kibibytes;
        if (key == "SwapFree:" && free) *free += 1_KiB * kibibytes;
    }
    if (free) limits.push_back(*free);
}

/// Containers and Slurm limit memory through control groups. What a group holds already is left out, since
/// most of that is cache.
void add_group_limits(const std::filesystem::path& root, std::vector<Bytes>& limits) {
    std::ifstream file{root / "proc/self/cgroup"};
    for (std::string number, controllers, group; std::getline(file, number, ':') &&
                                                 std::getline(file, controllers, ':') &&
                                                 std::getline(file, group);) {
        if (!controllers.empty() && controllers != "memory") continue;
        std::filesystem::path folder = root / "sys/fs/cgroup" / controllers;
        const auto read_limit = [&] {
            std::ifstream limit{folder / (controllers.empty() ? "memory.max" : "memory.limit_in_bytes")};
            if (std::int64_t bytes = 0; limit >> bytes) limits.emplace_back(bytes);
        };
        read_limit();
        for (const std::filesystem::path& part : std::filesystem::path{group}.relative_path()) {
            folder /= part;
            read_limit();
        }
    }
}

[[maybe_unused]] char* const heap_start = static_cast<char*>(sbrk(0));

}  // namespace

std::optional<Bytes> available_memory(const std::filesystem::path& root) {
    std::vector<Bytes> limits;
    add_machine_limit(root, limits);
    add_group_limits(root, limits);
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
        if (rlimit own{}; getrlimit(resource, &own) == 0 && own.rlim_cur < INT64_MAX) {
            limits.emplace_back(static_cast<std::int64_t>(own.rlim_cur));
        }
    }
    return limits.empty() ? std::nullopt : std::optional{std::ranges::min(limits)};
}

void return_free_memory() {
    malloc_trim(0);
}

void put_heap_on_huge_pages() {
#ifdef MADV_COLLAPSE
    // A smaller heap gains little, and its holes would add to its size.
    constexpr std::ptrdiff_t least_part = std::ptrdiff_t{256} << 20;
    static std::atomic<char*> done = heap_start;
    char* const end = static_cast<char*>(sbrk(0));
    if (char* from = done; end - from >= least_part && done.compare_exchange_strong(from, end)) {
        from += -reinterpret_cast<std::uintptr_t>(from) % static_cast<std::uintptr_t>(getpagesize());
        madvise(from, static_cast<std::size_t>(end - from - getpagesize()), MADV_COLLAPSE);
    }
#endif
}

}  // namespace pcclab
