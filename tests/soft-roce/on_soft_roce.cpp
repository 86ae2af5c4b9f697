#include "soft-roce/on_soft_roce.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "backend/testbed/card/rdma_port.hpp"
#include "cli/commands.hpp"
#include "support/background.hpp"
#include "support/text.hpp"

namespace pcclab::test {

void OnSoftRoce::SetUp() {
    ASSERT_EQ(read_attribute("/sys/class/infiniband/rxe3/parent"), "v3")
        << "run this under tools/with-soft-roce";
}

void OnSoftRoce::TearDown() {
    if (fs::exists(here.path("shaped")))
        must("while read -r link; do tc qdisc del dev $link root; done <shaped");
}

std::unique_ptr<ChildProcess> OnSoftRoce::start(const std::string& words) const {
    return std::make_unique<ChildProcess>([&] {
        fs::current_path(here.path());
        dup2(open("out", O_WRONLY | O_CREAT | O_TRUNC, 0666), STDOUT_FILENO);
        dup2(open("err", O_WRONLY | O_CREAT | O_TRUNC, 0666), STDERR_FILENO);
        if (is_disguised_) {
            for (const auto& [name, value] : here.variables()) setenv(name.c_str(), value.c_str(), 1);
        }
        setenv("PCCLAB_REMOTE_PROGRAM", PCCLAB_PROGRAM, 1);
        std::vector<std::string> texts = split("pcclab " + words + " --json", ' ');
        std::erase(texts, "");
        std::vector<char*> arguments;
        for (std::string& text : texts) arguments.push_back(text.data());
        const int status = run_command_line(arguments, [](const Command& program) {
            add_run_command(program);
            add_compare_command(program);
            add_testbed_commands(program);
        });
        std::fflush(nullptr);
        return status;
    });
}

Json OnSoftRoce::finish(ChildProcess& child, int status) const {
    wait_until([&] { return child.status().has_value(); }, "pcclab to end");
    EXPECT_EQ(*child.status(), status) << here.read("err");
    return Json::parse(here.read("out"));
}

Json OnSoftRoce::measure(int hosts, const std::string& job, const std::string& options, int status) const {
    here.write("s.toml", star(hosts, job));
    return json("run s.toml --backend verbs --out result --set testbed.timeout=100s " + options, status);
}

void OnSoftRoce::must(const std::string& command) const {
    const Workspace::Output output = here.shell("set -e; " + command);
    EXPECT_EQ(output.status, 0) << command << '\n' << output.err;
}

void OnSoftRoce::shape(const std::string& interfaces, const std::string& netem) const {
    must(fmt::format(
        "for link in {}; do tc qdisc add dev $link root netem limit 100000 {}; echo $link >>shaped; done",
        interfaces, netem));
}

void OnSoftRoce::disguise_as_cards() {
    is_disguised_ = true;
    for (int n = 0; n < 4; ++n) {
        const fs::path device = fmt::format("class/infiniband/rxe{}", n);
        for (const char* name :
             {"parent", "ports/1/state", "ports/1/link_layer", "ports/1/rate", "ports/1/gids/1",
              "ports/1/gid_attrs/types/1", "ports/1/gid_attrs/ndevs/1"}) {
            here.write("sys" / device / name, read_attribute("/sys" / device / name) + '\n');
        }
        for (const char* name : {"rp_cnp_handled", "np_cnp_sent", "np_ecn_marked_roce_packets"}) {
            here.write("sys" / device / "ports/1/hw_counters" / name, "1000\n");
        }
        here.add_dcqcn(fmt::format("v{}", n));
    }
}

std::uint64_t OnSoftRoce::packets_sent(int device) {
    return parse_attribute_number(read_attribute(fmt::format(
                                      "/sys/class/infiniband/rxe{}/ports/1/hw_counters/sent_pkts", device)))
        .value();
}

void OnSoftRoce::await_traffic() {
    wait_until([enough = packets_sent(0) + 100] { return packets_sent(0) > enough; }, "traffic");
}

}  // namespace pcclab::test
