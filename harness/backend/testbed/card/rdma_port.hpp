// The RDMA ports of this host, as sysfs describes them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "scenario/testbed_choice.hpp"
#include "system/files.hpp"

namespace pcclab {

/// /sys, or what PCCLAB_SYSFS names.
fs::path sysfs_root();
/// Without its line end. Empty if it cannot be read, as many of sysfs's files cannot.
std::string read_attribute(const fs::path& path);
std::optional<std::uint64_t> parse_attribute_number(std::string_view text);

struct PortGid {
    bool is_ipv4() const;
    bool is_link_local() const { return bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80; }
    /// The IP address that it stands for.
    std::string text() const;

    std::uint32_t index = 0;
    std::array<std::uint8_t, 16> bytes{};
    bool is_v2 = false;
    std::string interface;
};

struct RdmaPort {
    /// "mlx5_0 port 1"
    std::string name() const;
    fs::path folder() const;
    /// The best for RoCEv2: IPv4, then routable IPv6, then link-local. Null if there is none.
    const PortGid* best_gid() const;
    /// The path MTU that fits in the interface's. 0 if none does, or the interface is unknown.
    Bytes roce_mtu() const;

    std::string device;
    std::uint32_t number = 1;
    bool is_active = false;
    bool is_ethernet = false;
    Rate rate;
    /// "mlx5_core" or "rxe", for example.
    std::string driver;
    /// Empty for a software device.
    std::string pci_address;
    /// Under any VLAN.
    std::string interface;
    Bytes interface_mtu;
    std::vector<PortGid> gids;
};

/// By device and number.
std::vector<RdmaPort> find_rdma_ports();

/// Throws the InputError that says how to get a device.
[[noreturn]] void fail_without_rdma();

struct ChosenPort {
    RdmaPort port;
    PortGid gid;
};

/// For the rank that is `turn`-th on this host. Throws InputError if there is nothing that fits.
ChosenPort choose_rdma_port(const TestbedChoice& choice, std::uint32_t turn = 0);

}  // namespace pcclab
