#include "rtl/waves.hpp"

#include <core/Vpcc_core.h>
#include <verilated_fst_c.h>

#include <algorithm>
#include <cassert>
#include <deque>
#include <fstream>

#include "rtl/verilated_context.hpp"
#include "support/error.hpp"

namespace pcclab::cores {
namespace {

/// A copy of one core, and the calls that it has yet to repeat into the file.
class TracedCore {
public:
    TracedCore(std::uint32_t index, Frequency clock)
        : model(&verilated_context(), ("core" + std::to_string(index)).c_str()),
          half_cycle_(Frequency{2 * clock.hertz()}) {
        reset(model);
    }

    std::vector<CycleInputs>& add(Time now, const Call& call) {
        return calls_.emplace_back(Pending{now, call}).cycles;
    }

    /// A call's first rising edge takes `start_i`, and each later one a cycle's answers. They are set up on
    /// the falling edge before.
    Time next_edge() const {
        if (calls_.empty()) return never;
        return std::max(std::max(calls_.front().start, free_from_) + half_cycle_ * edges_,
                        last_edge_ + Time{1});
    }

    void take_edge() {
        assert(!calls_.empty() && "there is a call to repeat");
        last_edge_ = next_edge();
        const Pending& pending = calls_.front();
        model.clk_i = edges_ % 2;
        if (edges_ == 0) {
            drive(model, pending.call);
        } else if (edges_ % 2 == 0) {
            drive(model, pending.cycles[edges_ / 2 - 1]);
        }
        model.eval();
        if (++edges_ < 2 * (pending.cycles.size() + 1)) return;
        free_from_ = next_edge();
        edges_ = 0;
        calls_.pop_front();
    }

    Vpcc_core model;

private:
    struct Pending {
        Time start;
        Call call;
        std::vector<CycleInputs> cycles;
    };

    Period half_cycle_;
    std::deque<Pending> calls_;
    std::size_t edges_ = 0;
    Time free_from_{};
    Time last_edge_{-1};
};

}  // namespace

struct Waves::State {
    void draw_until(Time end) {
        for (;;) {
            const Time time = std::ranges::min_element(cores, {}, &TracedCore::next_edge)->next_edge();
            if (time >= end) return;
            for (TracedCore& core : cores) {
                if (core.next_edge() == time) core.take_edge();
            }
            file.dump(static_cast<std::uint64_t>(time.count()));
        }
    }

    std::deque<TracedCore> cores;
    VerilatedFstC file;
};

Waves::Waves(const std::string& path, std::uint32_t cores, Frequency clock)
    : state_(std::make_unique<State>()) {
    // Verilator does not say when it cannot open a file.
    if (!std::ofstream{path}) {
        throw InputError({path}, "the waves cannot be written here", "check the folder and its permissions");
    }
    constexpr int all_levels = 99;
    for (std::uint32_t core = 0; core < cores; ++core) {
        state_->cores.emplace_back(core, clock).model.trace(&state_->file, all_levels);
    }
    state_->file.set_time_resolution("1ps");
    state_->file.open(path.c_str());
}

Waves::~Waves() {
    state_->draw_until(never);
    state_->file.close();
}

std::vector<CycleInputs>& Waves::add(Time now, std::uint32_t core, const Call& call) {
    state_->draw_until(now);
    return state_->cores.at(core).add(now, call);
}

}  // namespace pcclab::cores
