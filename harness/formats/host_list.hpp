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

    /// Returns the line that parse_listed_host() would read as this host.
    std::string text() const;

    /// The name is safe to pass to ssh as an argument.
    std::string name;
    /// How many ranks the host runs.
    std::uint32_t slots = 1;
    /// If this is empty, the host uses the devices that the scenario names.
    std::vector<std::string> devices;
};

/// Parses "HOST [slots=N] [device=A,B]", or MPICH's "HOST:N". Throws InputError.
ListedHost parse_listed_host(std::string_view text, const Origin& origin);
/// Reads a file with one such host on each line. Throws InputError.
std::vector<ListedHost> read_host_list(const fs::path& path);

/// Throws InputError unless this could be an RDMA device's name.
void check_device_name(std::string_view name, const Origin& origin);

}  // namespace pcclab
