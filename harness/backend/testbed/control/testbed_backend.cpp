#include "backend/testbed/control/testbed_backend.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "backend/testbed/control/coordinator.hpp"
#include "backend/testbed/control/rank_process.hpp"
#include "backend/testbed/launch/rendezvous.hpp"
#include "scenario/load.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

protocol::Shutdown shutdown_for(const fabric::Ending& ending) {
    using enum fabric::Ending::Kind;
    if (ending.kind == firmware_fault) return {protocol::status_fault, ending.message};
    if (ending.kind == stalled) return {protocol::status_stalled, ending.message};
    return ending.kind == interrupted
               ? protocol::Shutdown{protocol::status_interrupted, "the run was interrupted"}
               : protocol::Shutdown{};
}

void print_exit_reason(HostId rank, const std::string& message) {
    fmt::print(stderr, "rank {} on {} ends: {}\n", rank, machine_name(),
               printable(message.substr(0, message.find('\n'))));
}

Scenario load_sent_scenario(const protocol::ScenarioMessage& sent) {
    const TemporaryFolder folder;
    for (const auto& [name, content] : sent.files) {
        const fs::path path = fs::path{name}.lexically_normal();
        if (path.is_absolute() || path.string().starts_with("..")) {
            throw InputError({}, "the coordinator sent a file called " + in_quotes(name),
                             "run the same pcclab on every host");
        }
        write_file(folder.path() / path, content);
    }
    Scenario scenario = load_scenario({.file = folder.path() / "scenario.toml"});
    if (!scenario.testbed || sent.rank >= scenario.topology().hosts) {
        throw InputError({}, "the coordinator's scenario has no such rank",
                         "run the same pcclab on every host");
    }
    return scenario;
}

}  // namespace

RunRecord run_on_testbed(const Scenario& scenario, const std::function<bool(Time, double)>& progress,
                         const SeriesWatcher& watcher) {
    RankConnections ranks{scenario};
    Coordinator coordinator{scenario, ranks};
    try {
        coordinator.start();
    } catch (const InputError& error) {
        if (!interrupted()) {
            ranks.shut_down({protocol::status_refused, error.what()});
            throw;
        }
        const fabric::Ending ending{fabric::Ending::Kind::interrupted, scenario.origin()};
        ranks.shut_down(shutdown_for(ending));
        return RecordBuilder{scenario, {ranks.launch(), std::vector<TestbedRank>(ranks.size())}}.finish(
            ending);
    }
    RunRecord record = coordinator.run(progress, watcher);
    ranks.shut_down(shutdown_for(record.ending));
    return record;
}

std::optional<int> serve_launched_rank(const Scenario& scenario) {
    const std::optional<LauncherWorld> world =
        scenario.testbed ? LauncherWorld::of_this_process() : std::nullopt;
    if (!world) return std::nullopt;
    if (world->size != scenario.topology().hosts) {
        throw InputError(
            {fmt::format("rank {} on {}", world->rank, machine_name())},
            fmt::format("{} started {} ranks, and the topology has {}", world->launcher, world->size,
                        counted(scenario.topology().hosts, "host")),
            fmt::format("start {}, or add --set topology.hosts={}", scenario.topology().hosts, world->size));
    }
    if (world->rank == 0) return std::nullopt;

    catch_interrupts();
    FrameChannel channel = join_rendezvous(*world, scenario.testbed->timeout);
    const auto [shutdown, is_reported] = run_rank(scenario, world->rank, channel);
    if (shutdown.status == 0) return 0;
    print_exit_reason(world->rank, shutdown.message);
    try {
        // The channel closes once rank 0 has written what there is of a result.
        const SteadyClock::time_point deadline = deadline_in(scenario.testbed->timeout);
        while (is_reported && channel.await(deadline)) continue;
    } catch (const ChannelLost&) {
        return shutdown.status;
    }
    return shutdown.status;
}

int serve_remote_rank() {
    if (isatty(STDIN_FILENO) != 0)
        throw InputError({}, "this command is for pcclab to start over ssh",
                         "use `pcclab run --backend verbs --hosts A,B`");
    catch_interrupts();
    FrameChannel channel{FileDescriptor{fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)},
                         FileDescriptor{fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)}};
    // Nothing else may use the channel, or keep it open.
    dup2(FileDescriptor{open("/dev/null", O_RDONLY)}.get(), STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    try {
        const protocol::Message message = protocol::decode(channel.await(deadline_in(1h)).value_or(""));
        const auto* sent = std::get_if<protocol::ScenarioMessage>(&message);
        if (sent == nullptr) throw ChannelLost{"sent no scenario"};
        std::optional<Scenario> scenario;
        try {
            scenario.emplace(load_sent_scenario(*sent));
        } catch (const InputError& error) {
            channel.send(protocol::encode(protocol::ErrorMessage{.message = error.what()}), 10s);
            return protocol::status_refused;
        }
        const RankExit end = run_rank(*scenario, sent->rank, channel);
        if (!end.is_reported) print_exit_reason(sent->rank, end.shutdown.message);
        return end.shutdown.status;
    } catch (const ChannelLost& loss) {
        throw InputError({machine_name()}, fmt::format("the coordinator {}", loss.what()),
                         "start ranks with `pcclab run --backend verbs --hosts A,B` of the same pcclab");
    }
}

}  // namespace pcclab
