#include "backend/packet/rtl_cores.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "backend/packet/deployment.hpp"
#include "elf/source_map.hpp"
#include "results/json.hpp"
#include "results/run_record.hpp"
#include "rtl/lockstep_engine.hpp"
#include "rtl/rtl_engine.hpp"
#include "rtl/waves.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

using Kind = CoreChoice::Kind;

/// Passes one NIC's handlers to the waveform file, if they start within the requested span.
class WaveLog final : public cores::PinLog {
public:
    WaveLog(const WaveRequest& request, const cores::ClusterSettings& cluster, const cores::NicState& nic)
        : request_(request),
          nic_(nic),
          waves_(request.file, cluster.ideal ? 1 : cluster.cores, cluster.clock) {}

    std::vector<cores::CycleInputs>* begin(const cores::Call& call) override {
        if (nic_.now < request_.from || nic_.now - request_.from >= request_.span) return nullptr;
        ++handlers_;
        return &waves_.add(nic_.now, nic_.core, call);
    }

    std::uint64_t handlers() const { return handlers_; }

private:
    WaveRequest request_;
    const cores::NicState& nic_;
    cores::Waves waves_;
    std::uint64_t handlers_ = 0;
};

struct RtlWork {
    RtlWork& operator+=(const RtlWork& more) {
        return *this = {handlers + more.handlers, instructions + more.instructions, cycles + more.cycles};
    }

    std::uint64_t handlers = 0;
    std::uint64_t instructions = 0;
    std::uint64_t cycles = 0;
};

/// A NIC whose firmware runs on the RTL core, and what has run there.
struct RtlNic {
    Kind kind;
    std::string name;
    const cores::NicState& state;
    cores::PinLog* log = nullptr;
    RtlWork work;
};

/// Runs one NIC's handlers on the RTL core and counts them. It adds the source line, host and time to a
/// lockstep mismatch.
class RtlNicEngine final : public cores::Engine {
public:
    RtlNicEngine(RtlNic& rtl_nic, const cores::Firmware& firmware) : nic_(rtl_nic), image_(firmware.image()) {
        const cores::CodeView code{image_.code(), image_.code_base};
        if (rtl_nic.kind == Kind::lockstep) {
            engine_ = std::make_unique<cores::LockstepEngine>(firmware.engine(), code, rtl_nic.log);
        } else {
            engine_ = std::make_unique<cores::RtlEngine>(code, rtl_nic.log);
        }
    }

    cores::CallOutcome run(const cores::Call& call, cores::Memory memory,
                           cores::Environment& environment) const override {
        try {
            const cores::CallOutcome outcome = engine_->run(call, memory, environment);
            nic_.work += {1, outcome.work.instructions, outcome.work.cycles};
            return outcome;
        } catch (const cores::EngineMismatch& mismatch) {
            std::string text = mismatch.what();
            if (const auto places = cores::locate(image_.file, mismatch.pc); !places.empty()) {
                text +=
                    fmt::format("\n  in {}() at {}:{}", places[0].function, places[0].file, places[0].line);
            }
            throw cores::EngineMismatch(
                fmt::format("{}\n  on {} at {}", text, nic_.name, exact_text(nic_.state.now)), mismatch.pc);
        }
    }

private:
    RtlNic& nic_;
    const cores::Image& image_;
    std::unique_ptr<cores::Engine> engine_;
};

class RtlCores final : public Instrument {
public:
    RtlCores(Deployment& deployment, const CoreChoice& choice, const WaveRequest& waves)
        : processes_(deployment.processes()),
          kind_(choice.kind == Kind::fast ? Kind::rtl : choice.kind),
          wave_host_(waves.host.value_or(choice.hosts.empty() ? 0 : choice.hosts[0])) {
        const Scenario& scenario = deployment.scenario();
        const fabric::Topology& topology = scenario.topology();
        if (wave_host_ >= topology.hosts) {
            throw InputError({"--waves-host"}, fmt::format("there is no host {}", wave_host_),
                             fmt::format("name one from 0 to {}", topology.hosts - 1));
        }
        std::vector<bool> chosen(topology.hosts, choice.kind != Kind::fast && choice.hosts.empty());
        for (const HostId host : choice.hosts) chosen[host] = choice.kind != Kind::fast;

        for (const auto& server : deployment.fabric().servers()) {
            for (const auto& nic : server->nics()) {
                const HostId host = scenario.wiring->node_of(nic->first_endpoint());
                const bool drawn = !waves.file.empty() && host == wave_host_ && !waves_;
                if (!chosen[host] && !drawn) continue;
                cores::Instance& instance = nic->cluster().instance();
                RtlNic& rtl_nic =
                    nics_.emplace_back(RtlNic{kind_, topology.name_of(host), instance.nic_state()});
                if (drawn) rtl_nic.log = &waves_.emplace(waves, scenario.fabric.nic.cluster, rtl_nic.state);
                instance.use_engine([&rtl_nic](const cores::Firmware& firmware) {
                    return std::make_shared<RtlNicEngine>(rtl_nic, firmware);
                });
            }
        }
    }

    /// What a checkpoint counted stays with the first process.
    void list_state(State& state) override {
        const RtlWork all = state.value(state.is_reading() ? RtlWork{} : all_work());
        if (state.is_reading() && processes_.is_first()) before_ = all;
    }

    void finish(RunRecord& record) override {
        const RtlWork all = all_work();
        Json work{{"format", 1},
                  {"core", name_in(CoreChoice::kinds, kind_)},
                  {"nics", processes_.sum(nics_.size())},
                  {"handlers", all.handlers},
                  {"instructions", all.instructions},
                  {"cycles", all.cycles}};
        if (waves_) work["waves"] = {{"host", wave_host_}, {"handlers", waves_->handlers()}};
        record.files[std::string{rtl_work_file}] = to_text(work);
    }

private:
    RtlWork all_work() const {
        RtlWork own = before_;
        for (const RtlNic& rtl_nic : nics_) own += rtl_nic.work;
        return processes_.sum(own);
    }

    const Processes& processes_;
    RtlWork before_;
    Kind kind_;
    HostId wave_host_;
    std::deque<RtlNic> nics_;
    std::optional<WaveLog> waves_;
};

}  // namespace

void check_waves(const WaveRequest& waves) {
    // A millisecond of four busy cores takes about a minute to draw, and 50 MB.
    constexpr Time longest_span = 10ms;
    if (waves.span == Time{} || waves.span > longest_span) {
        throw InputError({"--waves-for"}, "the span is " + in_quotes(exact_text(waves.span)),
                         "give one above 0 and up to " + exact_text(longest_span));
    }
    // A slip such as `run --waves scenario.toml` must not overwrite that file.
    if (!waves.file.empty() && !waves.file.ends_with(".fst"))
        throw InputError({"--waves"}, in_quotes(waves.file) + " is not the name of an FST file",
                         "end it in .fst");
}

std::unique_ptr<Instrument> attach_rtl_cores(Deployment& deployment, const CoreChoice& choice,
                                             const WaveRequest& waves) {
    if (choice.kind == Kind::fast && waves.file.empty()) return nullptr;
    return std::make_unique<RtlCores>(deployment, choice, waves);
}

}  // namespace pcclab
