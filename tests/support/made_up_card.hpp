// What sysfs, debugfs and mlxreg would show of mlx5 cards, going by their documents.
#pragma once

#include <map>

#include "support/workspace.hpp"

namespace pcclab::test {

/// A workspace whose commands see the made-up cards under sys/, and the stand-ins for mlxreg, dcb and ssh.
class MadeUpCards : public Workspace {
public:
    enum class Driver : std::uint8_t { nvidia, upstream };

    /// Adds port 1 of mlx5_N, on interface ethN at PCI address 0000:0N:00.0, with DCQCN at its defaults.
    void add_card(int n, Driver driver = Driver::nvidia, int gbps = 400) const;
    /// Adds the default DCQCN settings for any interface, as NVIDIA's driver shows them.
    void add_dcqcn(const std::string& interface) const;
    /// Adds PCC slot 0 of a device, named as for mlxreg. Each parameter is "NAME DEFAULT MIN MAX PRM VALUE".
    void add_pcc(const std::string& device, const std::vector<std::string>& parameters) const;

    /// Returns the content of every file under sys/ and ppcc/, by name.
    std::map<std::string, std::string> state() const;

    /// Returns the environment variables that make a command use these cards.
    std::map<std::string, std::string> variables() const;
    /// Returns a shell statement that exports those variables.
    std::string environment() const;
    /// Runs pcclab among the cards, with arguments as a shell takes them.
    Output run(const std::string& arguments) const {
        return shell(environment() + R"("$PCCLAB" )" + arguments);
    }
};

}  // namespace pcclab::test
