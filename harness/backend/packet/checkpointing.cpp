#include "backend/packet/checkpointing.hpp"

#include <future>

#include "system/compression.hpp"

namespace pcclab {
namespace {

/// Lists the parts of a checkpoint in turn. A large one is compressed on another thread meanwhile.
class PartWriter {
public:
    explicit PartWriter(const Names& names) : names_(names) {}

    /// `part` is filled by the next call, or by finish().
    void write(std::string& part, const std::function<void(State&)>& list) {
        constexpr std::size_t worth_a_thread = 1 << 16;
        State state{&names_, std::move(spare_)};
        list(state);
        finish();
        spare_ = std::exchange(listed_, state.finish());
        const auto compress = [this, &part] { part = compressor_(listed_); };
        if (listed_.size() < worth_a_thread) return compress();
        compressing_ = std::async(compress);
    }

    void finish() {
        if (compressing_.valid()) compressing_.get();
    }

private:
    const Names& names_;
    Compressor compressor_;
    std::string listed_;
    std::string spare_;
    std::future<void> compressing_;
};

}  // namespace

Checkpointing::Checkpointing(Deployment& deployment, fabric::Run& run,
                             std::vector<fabric::Observer*> observers, const CheckpointOptions& options)
    : deployment_(deployment),
      fabric_(deployment.fabric()),
      run_(run),
      observers_(std::move(observers)),
      options_(options),
      every_(options.every),
      last_(deployment.scenario().origin()) {
    if (options.keep) run.set_checkpointer(*this);
}

/// A time between two multiples of the lookahead lies within a window, and gives way to the earlier one.
Time Checkpointing::due_by(Time limit) const {
    const Time origin = deployment_.scenario().origin();
    const Time window = fabric_.wiring().lookahead();
    if (every_ == never || limit <= last_) return never;
    const Time latest = limit / window * window + window - Time{1};
    const Time due = (origin + (latest - origin) / every_ * every_) / window * window;
    return due > last_ ? due : never;
}

void Checkpointing::list_common(State& state) {
    run_.list_state(state);
    state(deployment_.first_data());
    for (fabric::Observer* observer : observers_) observer->list_state(state);
}

void Checkpointing::list_device(State& state, std::uint32_t device) {
    fabric_.list_device(state, device);
    if (device >= deployment_.scenario().topology().servers()) return;
    deployment_.node(device).list_state(state);
    for (fabric::Observer* observer : observers_) observer->list_server(state, device);
}

void Checkpointing::take(Time time) {
    if (std::exchange(last_, std::max(last_, time)) >= time) return;
    const Processes& processes = fabric_.processes();
    const std::span<const std::uint32_t> owners = fabric_.owners();
    fabric_.empty_outboxes(run_.now());
    Checkpoint checkpoint{time, every_, {}, std::vector<std::string>(owners.size())};
    PartWriter writer{deployment_.names()};
    writer.write(checkpoint.common, [&](State& state) { list_common(state); });
    for (std::uint32_t device = 0; device < owners.size(); ++device) {
        if (owners[device] == processes.rank())
            writer.write(checkpoint.devices[device], [&](State& state) { list_device(state, device); });
    }
    writer.finish();
    processes.share_each(
        checkpoint.devices, [&](std::uint32_t device) { return owners[device]; }, Processes::Audience::first);
    every_ = processes.ask(0, [&] {
        options_.keep(checkpoint);
        return checkpoint.every;
    });
}

void Checkpointing::resume() {
    if (!options_.start) return;
    const Processes& processes = fabric_.processes();
    const std::span<const std::uint32_t> owners = fabric_.owners();
    std::vector<Checkpoint> shares(processes.count(), {never});
    if (std::optional<Checkpoint> whole = processes.is_first() ? options_.start() : std::nullopt) {
        State::require(whole->devices.size() == owners.size());
        std::ranges::fill(shares, Checkpoint{whole->time, whole->every, whole->common});
        for (std::size_t device = 0; device < owners.size(); ++device)
            shares[owners[device]].devices.push_back(std::move(whole->devices[device]));
    }
    Checkpoint own = std::move(processes.trade(std::move(shares))[0]);
    if (own.time == never) return;

    const auto read = [&](std::string& part, const auto& list) {
        const std::optional<std::string> bytes = decompressed(std::exchange(part, {}));
        State::require(bytes.has_value());
        State state{*bytes, &deployment_.names()};
        list(state);
        state.finish();
    };
    read(own.common, [&](State& state) { list_common(state); });
    auto part = own.devices.begin();
    for (std::uint32_t device = 0; device < owners.size(); ++device) {
        if (owners[device] == processes.rank())
            read(*part++, [&](State& state) { list_device(state, device); });
    }
    last_ = std::max(last_, own.time);
    if (every_ == never) every_ = std::max(own.every, Time{1});
    run_.resume_at(own.time);
}

}  // namespace pcclab
