// What sysfs, debugfs and mlxreg would show of mlx5 cards, going by their documents.
#pragma once

#include <map>

#include "support/workspace.hpp"

namespace pcclab::test {

/// A workspace whose commands see the made-up cards under sys/, and the stand-ins for mlxreg, dcb and ssh.
class MadeUpCards : public Workspace {
public:
    enum class Driver : std::uint8_t { nvidia, upstream };

    /// Port 1 of mlx5_N, on interface ethN at PCI address 0000:0N:00.0, with DCQCN at its defaults.
    void add_card(int n, Driver driver = Driver::nvidia, int gbps = 400) const;
    /// The same settings, as NVIDIA's driver shows them, for any interface.
    void add_dcqcn(const std::string& interface) const;
    /// Slot 0 of a device as mlxreg names it. Each parameter is "NAME DEFAULT MIN MAX PRM VALUE".
    void add_pcc(const std::string& device, const std::vector<std::string>& parameters) const;

    /// Every file under sys/ and ppcc/, by name.
    std::map<std::string, std::string> state() const;

    /// Those that lead a command to the cards.
    std::map<std::string, std::string> variables() const;
    /// The same, to go before a shell command.
    std::string environment() const;
    /// Runs pcclab among the cards, with arguments as a shell takes them.
    Output run(const std::string& arguments) const {
        return shell(environment() + R"("$PCCLAB" )" + arguments);
    }
};

}  // namespace pcclab::test
