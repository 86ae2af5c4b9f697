// A list of hosts, as mpirun reads it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/error.hpp"
#include "system/files.hpp"

namespace pcclab {

struct ListedHost {
    bool operator==(const ListedHost&) const = default;

    /// What parse_listed_host reads back.
    std::string text() const;

    /// Safe as an argument of ssh.
    std::string name;
    /// How many ranks it takes.
    std::uint32_t slots = 1;
    /// Empty for those that the scenario names.
    std::vector<std::string> devices;
};

/// "HOST [slots=N] [device=A,B]", or MPICH's "HOST:N". Throws InputError.
ListedHost parse_listed_host(std::string_view text, const Origin& origin);
/// One of those on each line. Throws InputError.
std::vector<ListedHost> read_host_list(const fs::path& path);

/// Throws InputError unless this could be an RDMA device's name.
void check_device_name(std::string_view name, const Origin& origin);

}  // namespace pcclab
