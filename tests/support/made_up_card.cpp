#include "support/made_up_card.hpp"

#include <fmt/core.h>

#include <array>

#include "system/machine.hpp"
#include "system/shell.hpp"

namespace pcclab::test {
namespace {

struct DocumentedKnob {
    const char* sysfs;
    const char* debugfs;
    int value;
};

/// This table is written apart from the product's, so that a slip in either shows.
constexpr auto documented_knobs = std::to_array<DocumentedKnob>({
    {"roce_rp/clamp_tgt_rate", "rp_clamp_tgt_rate", 0},
    {"roce_rp/clamp_tgt_rate_after_time_inc", "rp_clamp_tgt_rate_ati", 1},
    {"roce_rp/dce_tcp_g", "rp_dce_tcp_g", 1019},
    {"roce_rp/dce_tcp_rtt", "rp_dce_tcp_rtt", 1},
    {"roce_rp/initial_alpha_value", "rp_initial_alpha_value", 1023},
    {"roce_rp/rate_reduce_monitor_period", "rp_rate_reduce_monitor_period", 4},
    {"roce_rp/rate_to_set_on_first_cnp", "rp_rate_to_set_on_first_cnp", 0},
    {"roce_rp/rpg_ai_rate", "rp_ai_rate", 5},
    {"roce_rp/rpg_byte_reset", "rp_byte_reset", 32767},
    {"roce_rp/rpg_gd", "rp_gd", 11},
    {"roce_rp/rpg_hai_rate", "rp_hai_rate", 50},
    {"roce_rp/rpg_max_rate", "rp_max_rate", 0},
    {"roce_rp/rpg_min_dec_fac", "rp_min_dec_fac", 50},
    {"roce_rp/rpg_min_rate", "rp_min_rate", 1},
    {"roce_rp/rpg_threshold", "rp_threshold", 1},
    {"roce_rp/rpg_time_reset", "rp_time_reset", 300},
    {"roce_np/min_time_between_cnps", "np_min_time_between_cnps", 4},
});

}  // namespace

void MadeUpCards::add_card(int n, Driver driver, int gbps) const {
    const std::string interface = fmt::format("eth{}", n);
    const std::string pci = fmt::format("0000:0{}:00.0", n);
    const fs::path device = fmt::format("sys/class/infiniband/mlx5_{}", n);
    const fs::path port = device / "ports/1";
    write(port / "state", "4: ACTIVE\n");
    write(port / "link_layer", "Ethernet\n");
    write(port / "rate", fmt::format("{} Gb/sec (4X NDR)\n", gbps));
    for (int index = 0; index < 4; ++index) {
        const std::string name = std::to_string(index);
        write(port / "gids" / name, index < 2
                                        ? fmt::format("fe80:0000:0000:0000:0ac0:ebff:fe00:000{}\n", n)
                                        : fmt::format("0000:0000:0000:0000:0000:ffff:c633:640{}\n", n + 1));
        write(port / "gid_attrs/types" / name, index % 2 == 0 ? "IB/RoCE v1\n" : "RoCE v2\n");
        write(port / "gid_attrs/ndevs" / name, interface + '\n');
    }
    write(port / "gids/4", "0000:0000:0000:0000:0000:0000:0000:0000\n");
    write(fs::path{"sys/class/net"} / interface / "mtu", "9000\n");
    fs::create_directories(path("sys/devices") / pci);
    fs::create_directory_symlink("../../bus/pci/drivers/mlx5_core", path("sys/devices") / pci / "driver");
    fs::create_directory_symlink("../../../devices/" + pci, path(device / "device"));
    if (driver == Driver::nvidia) return add_dcqcn(interface);
    for (const DocumentedKnob& knob : documented_knobs) {
        write(fs::path{"sys/kernel/debug/mlx5"} / pci / "cc_params" / knob.debugfs,
              fmt::format("{}\n", knob.value));
    }
}

void MadeUpCards::add_dcqcn(const std::string& interface) const {
    const fs::path folder = fs::path{"sys/class/net"} / interface / "ecn";
    for (const DocumentedKnob& knob : documented_knobs)
        write(folder / knob.sysfs, fmt::format("{}\n", knob.value));
    for (const char* point : {"roce_rp", "roce_np"}) write(folder / point / "enable/3", "1\n");
}

void MadeUpCards::add_pcc(const std::string& device, const std::vector<std::string>& parameters) const {
    const fs::path slot = fs::path{"ppcc"} / device / "1/0";
    write(slot / "algorithm", "made_up\n");
    write(slot / "enabled", "1\n");
    for (std::size_t i = 0; i < parameters.size(); ++i)
        write(slot / fmt::format("parameter-{}", i), parameters[i] + '\n');
}

std::map<std::string, std::string> MadeUpCards::state() const {
    std::map<std::string, std::string> files;
    for (const char* top : {"sys", "ppcc"}) {
        std::error_code absent;
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator{path(top), absent}) {
            if (entry.is_symlink() || !entry.is_regular_file()) continue;
            files[entry.path().lexically_relative(path())] = read_file(entry.path());
        }
    }
    return files;
}

std::map<std::string, std::string> MadeUpCards::variables() const {
    return {{"PCCLAB_SYSFS", path("sys")},
            {"MADE_UP_PPCC", path("ppcc")},
            {"XDG_STATE_HOME", path("state")},
            {"PATH", source_path("tests/support/stand-ins").string() + ':' + environment_value("PATH")}};
}

std::string MadeUpCards::environment() const {
    std::string text = "export";
    for (const auto& [name, value] : variables()) text += ' ' + name + '=' + shell_word(value);
    return text + "; ";
}

}  // namespace pcclab::test
