#include "bench/rtl_bench.hpp"

#include <nlohmann/json.hpp>

#include "backend/packet/rtl_cores.hpp"
#include "results/json.hpp"
#include "system/files.hpp"

namespace pcclab {

std::vector<BenchFigure> bench_rtl(int repeat) {
    const TemporaryFolder scratch;
    write_file(
        scratch.path() / "incast.toml",
        "duration = '1ms'\n[topology]\nkind = 'star'\nhosts = 9\n[[job]]\nkind = 'incast'\nsenders = 8\n");
    const auto cpu_s = [&](const char* core, const std::string& setting) {
        return time_pcclab({"run", "incast.toml", "--core", core, "--set", setting, "--out", "result"},
                           scratch.path(), repeat)
            .cpu_s;
    };
    const auto cycles = [&] {
        return read_json(scratch.path() / "result" / rtl_work_file).value("cycles", 0.0);
    };

    std::vector<BenchFigure> figures;
    for (const std::string name : {"barre", "dcqcn"}) {
        // The whole process is charged to the core, including the fabric and the writing of the result.
        const double on_rtl = cpu_s("rtl", "firmware.source=" + name);
        figures.push_back({"1 ms of an 8:1 incast, " + name + ", rtl", on_rtl, "CPU s"});
        figures.push_back({"the core's speed in that run, " + name, cycles() / on_rtl / 1e6, "M cycles/s"});
    }
    figures.push_back(
        {"1 ms of an 8:1 incast, barre, lockstep", cpu_s("lockstep", "firmware.source=barre"), "CPU s"});
    figures.push_back({"barre on rtl, with 256 cores a NIC", cpu_s("rtl", "nic.cores=256"), "CPU s"});
    figures.push_back({"barre on rtl, with 1,000 idle NICs", cpu_s("rtl", "topology.hosts=1009"), "CPU s"});
    return figures;
}

}  // namespace pcclab
