#include "support/random_scenario.hpp"

#include <fmt/core.h>
#include <rapidcheck.h>

namespace pcclab::test {
namespace {

std::string keys_of_job(std::string_view kind, const Workspace& here) {
    const std::string model =
        "model = { layers = 4, hidden = 256, heads = 4, vocabulary = 1000, experts = 8, top_k = 2 }\n";
    if (kind == "incast" || kind == "permutation") return fmt::format("size = {}\n", between(1, 3'000'000));
    if (kind == "flows") {
        return fmt::format(
            "list = [{{ src = 0, dst = 15, size = {} }}, {{ src = 7, dst = 15, until = '{}us' }}]\n",
            between(1, 20'000'000), between(10, 300));
    }
    if (kind == "poisson") return "load = 0.3\nsize = '5KB'\nuntil = '40us'\n";
    if (kind == "dispatch" || kind == "combine") {
        return fmt::format(
            "mode = '{}'\ntokens = {}\nhidden = 512\nexperts = 16\ntop_k = 4\niterations = 3\n",
            one_of({"normal", "low-latency"}), between(1, 32));
    }
    if (kind == "training") {
        return model + fmt::format(
                           "pp = 2\ntp = 2\nep = {}\nmicrobatches = 4\nsequence = 32\nlayer_time = "
                           "'5us'\njitter = 0.1\n",
                           one_of({"1", "2"}));
    }
    if (kind == "inference") {
        return model +
               "count = 12\nrate = 50000\nprompt_tokens = 200\noutput_tokens = 4\nprefill = { replicas = 2, "
               "tp = 2, pp = 2 }\n"
               "decode = { ep = 8 }\nprefill_time = '30us'\ndecode_time = '10us'\nmessage_delay = '10us'\n";
    }
    if (kind == "trace") {
        const fs::path file = here.write(
            "job.trace",
            fmt::format("pcclab-trace 1\ngroup pair pp 0 1\nscript sequential\ncompute 5us\nsend {0} peer 1\n"
                        "script sequential\nreceive {0} peer 0\ncompute 20us\nrank 0 0\nrank 1 0\nend\n",
                        between(1, 2'000'000)));
        return fmt::format("file = '{}'\nranks = [0, 12]\n", file.string());
    }
    return fmt::format("size = {}\nqps = {}\niterations = {}\n", between(1, 200'000), between(1, 3),
                       one_of({"1", "2", "30"}));
}

}  // namespace

int between(int least, int most) {
    return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

std::string one_of(const std::vector<std::string>& choices) {
    return choices[between(0, static_cast<int>(choices.size()) - 1)];
}

/// Up-and-down routing in these Clos fabrics cannot deadlock.
TopologyText any_topology() {
    const int hosts = between(2, 16);
    const std::string kind =
        one_of({"kind = 'star'", "kind = 'fat-tree'\nradix = 4",
                fmt::format("kind = 'leaf-spine'\nhosts_per_leaf = {}\nspines = {}\nuplinks = {}",
                            between(1, 4), between(1, 3), between(1, 2))});
    const std::string servers = one_of(
        {"", "", "gpus_per_server = 2", "gpus_per_server = 4", "gpus_per_server = 4\ngpus_per_nic = 2"});
    return {hosts, fmt::format("[topology]\n{}\nhosts = {}\n{}\nports_per_nic = {}\nuplink_rate = "
                               "'{}Gbps'\nlink_delay = '{}ns'\n",
                               kind, hosts, servers, between(1, 2), one_of({"100", "400", "800"}),
                               between(200, 2000))};
}

std::string any_jobs() {
    std::string toml;
    for (int count = between(1, 3); count > 0; --count) {
        const std::string kind = one_of(
            {"incast", "permutation", "allreduce", "allgather", "reducescatter", "alltoall", "sendrecv"});
        toml += fmt::format("[[job]]\nkind = '{}'\nsize = {}\nstart = '{}ns'\npriority = {}\n", kind,
                            between(0, 3) == 0 ? between(1, 5000) : between(1, 900'000), between(0, 20'000),
                            between(2, 4));
        if (kind != "incast" && kind != "permutation") {
            toml += fmt::format("channels = {}\nqps = {}\niterations = {}\n", between(0, 3), between(1, 3),
                                between(1, 2));
        }
    }
    return toml;
}

std::string any_devices(const std::vector<std::string>& flow_controls) {
    const std::string firmware = one_of({"barre", "dcqcn", "line-rate", "telemetry"});
    return fmt::format(
        "[switch]\nflow_control = '{}'\nrouting = '{}'\npfc_threshold = {}\necn = {{ kmin = 5000, kmax = "
        "50000 }}\n"
        "[nic]\nprofile = '{}'\nmtu = {}\nburst = {}\nack_every = {}\nrecovery = '{}'\nflow = '{}'\nwindow = "
        "{}\nevent_queue = {}\nprobe = '{}'\n"
        "[firmware]\nsource = '{}'\n",
        one_of(flow_controls), one_of({"ecmp", "static", "spray", "adaptive", "flowlet"}),
        between(10'000, 200'000), one_of({"bluefield3", "ideal"}), one_of({"1024", "4096"}),
        between(1, 20'000), between(1, 8), one_of({"go-back-n", "selective"}), one_of({"qp", "destination"}),
        one_of({"0", "0", "30000"}), one_of({"4", "1024"}), firmware == "telemetry" ? "telemetry" : "rtt",
        firmware);
}

std::string any_faults(int hosts, bool may_last) {
    std::string toml;
    for (int count = between(0, 3); count > 0; --count) {
        const std::string host = fmt::format("\nhost = {}", between(0, hosts - 1));
        const std::string fault =
            one_of({"'link-down'" + host, "'link-loss'\nrate = 0.02", "'link-slow'" + host,
                    fmt::format("'switch-down'\nswitch = {}", hosts), "'ecn-off'", "'cnp-loss'",
                    "'probe-loss'", "'pause-storm'" + host, "'firmware-restart'", "'cnp-storm'" + host});
        const int at = between(0, 60'000);
        toml += fmt::format("[[fault]]\nkind = {}\nat = '{}ns'\n", fault, at);
        // A storm that lasts leaves a trickle, which is no stall but takes minutes to simulate.
        if (!may_last || fault.starts_with("'cnp-storm") || between(0, 1) == 0) {
            toml += fmt::format("until = '{}ns'\n", at + between(1, 100'000));
            if (between(0, 3) == 0) toml += "every = '150us'\ncount = 3\n";
        }
    }
    return toml;
}

std::string any_uet_devices() {
    const std::string firmware = one_of({"nscc", "rccc"});
    return fmt::format(
        "[switch]\nflow_control = '{}'\nrouting = '{}'\n{}\n"
        "[nic]\nprofile = '{}'\nmtu = {}\nack_bytes = {}\nentropies = {}\nevent_queue = {}\n"
        "[firmware]\nsource = '{}'\nparams = {{ paths = {}, window = {} }}\n",
        one_of({"trim", "trim", "none"}), one_of({"ecmp", "ecmp", "spray", "adaptive"}),
        one_of({"", "queue = 9000", "queue = 30000\nheader_queue = 300"}), one_of({"bluefield3", "ideal"}),
        one_of({"1024", "4086"}), one_of({"1", "16384", "200000"}), one_of({"4", "64", "256"}),
        one_of({"2", "1024"}), firmware, between(0, 3),
        firmware == "nscc" ? "true" : one_of({"true", "false"}));
}

std::string any_scenario_with(std::string_view job_kind, const Workspace& here) {
    const bool is_uet = between(0, 2) == 0;
    std::string toml = fmt::format(
        "seed = {}\nmeasure_from = '{}ns'\n[topology]\n{}\nhosts = 16\ngpu = 'h100'\ngpus_per_server = {}\n"
        "link_delay = '{}ns'\n{}\n[[job]]\nkind = '{}'\n",
        between(1, 1000), between(0, 1) * between(1, 30'000),
        one_of({"kind = 'star'", "kind = 'fat-tree'\nradix = 4",
                "kind = 'leaf-spine'\nhosts_per_leaf = 4\nspines = 2"}),
        one_of({"1", "2", "4"}), between(300, 2000),
        is_uet ? one_of({"", "planes = 2"}) : one_of({"", "ports_per_nic = 2"}), job_kind);
    toml += keys_of_job(job_kind, here);
    if (between(0, 1) == 0) toml += any_jobs();
    toml += is_uet ? any_uet_devices() : any_devices({"pfc", "credit", "none"});
    // UET has no pauses.
    if (const std::string faults = any_faults(16, true);
        !is_uet || faults.find("pause-storm") == std::string::npos)
        toml += faults;
    return toml;
}

}  // namespace pcclab::test
