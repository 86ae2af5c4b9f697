#include "backend/testbed/control/rank_connections.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>
#include <cstring>
#include <numeric>
#include <thread>

#include "backend/testbed/control/outline.hpp"
#include "backend/testbed/control/rank_process.hpp"
#include "backend/testbed/launch/remote_shell.hpp"
#include "backend/testbed/launch/rendezvous.hpp"
#include "document/toml_text.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

/// There is one for each rank, and the usual soft limit is 1024.
void allow_many_files() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur =
        std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, rlim_t{4} * most_testbed_ranks));
    setrlimit(RLIMIT_NOFILE, &files);
}

std::string some_of(std::vector<std::string> names) {
    constexpr std::size_t shown = 4;
    const std::size_t more = names.size() - std::min(names.size(), shown);
    names.resize(names.size() - more);
    return join(names, ", ") + (more != 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

RankConnections::RankConnections(const Scenario& scenario)
    : scenario_(scenario),
      timeout_(scenario.testbed->timeout),
      outline_(outline_of(scenario)),
      lines_(scenario.topology().hosts) {}

RankConnections::~RankConnections() {
    if (!is_dismissed_) dismiss({talk::status_stalled, "the coordinator failed"});
}

std::string RankConnections::name(HostId rank) const {
    return fmt::format("rank {}{}", rank, host(rank).empty() ? "" : " on " + host(rank));
}

void RankConnections::assemble() {
    allow_many_files();
    std::vector<HostId> own(size());
    std::iota(own.begin(), own.end(), 0);
    if (const std::optional<LauncherWorld> world = LauncherWorld::of_this_process()) {
        own = {0};
        meet_launched(*world);
    } else if (!scenario_.testbed->hosts.empty()) {
        start_over_ssh();
    } else {
        // So that a machine without a device starts no process.
        choose_rdma_port(*scenario_.testbed);
        for (const HostId rank : own) start_here(rank);
    }
    const std::vector<talk::Hello> hellos = gather<talk::Hello>("arrive", own);
    for (const HostId rank : own) check_hello(rank, hellos[rank]);
}

/// Returns the end that the rank's process is to have. That process ignores Ctrl-C and leaves it to the
/// coordinator, which then asks it for what it has recorded.
Descriptor RankConnections::open_channel(HostId rank) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw InputError({}, fmt::format("cannot make a socket for rank {}: {}", rank, std::strerror(errno)),
                         "raise `ulimit -n`");
    }
    Descriptor far{ends[1]};
    lines_[rank].channel.emplace(Descriptor{ends[0]});
    return far;
}

void RankConnections::start_here(HostId rank) {
    lines_[rank].host = machine_name();
    Descriptor socket = open_channel(rank);
    const auto play = [&] {
        FrameChannel channel{std::move(socket)};
        return play_rank(scenario_, rank, channel).farewell.status;
    };
    lines_[rank].child = std::make_unique<ChildProcess>(
        play, ChildProcessOptions{.kept_files = std::vector{socket.get()}, .ignored_signals = {SIGINT}});
}

void RankConnections::start_over_ssh() {
    launch_ = "ssh";
    HostId rank = 0;
    for (const ListedHost& listed : scenario_.testbed->hosts) {
        for (std::uint32_t slot = 0; slot < listed.slots && rank < size(); ++slot, ++rank) {
            lines_[rank].host = listed.name;
            const Descriptor socket = open_channel(rank);
            lines_[rank].child =
                std::make_unique<ChildProcess>(remote_command(listed, {"testbed", "rank"}),
                                               ChildProcessOptions{.input = socket.get(),
                                                                   .output = socket.get(),
                                                                   .kept_files = std::vector<int>{},
                                                                   .ignored_signals = {SIGINT}});
            // By default sshd turns callers away once ten are logging in.
            if (slot % 8 == 7 && slot + 1 < listed.slots) std::this_thread::sleep_for(500ms);
        }
    }
    talk::ScenarioMessage briefing{0, scenario_.files};
    briefing.files["scenario.toml"] = to_toml(scenario_.resolved);
    for (; briefing.rank < size() && (briefing.rank == 0 || lines_[briefing.rank - 1].refusal.empty());
         ++briefing.rank) {
        tell(briefing.rank, briefing);
    }
}

void RankConnections::meet_launched(const LauncherWorld& world) {
    launch_ = world.launcher;
    if (world.rank != 0) {
        throw InputError({}, fmt::format("this command was started {} times by {}", world.size, launch_),
                         "only `run` and `testbed calibrate` work that way, so start it once, with --hosts");
    }
    start_here(0);
    RendezvousPoint point{world};
    const SteadyClock::time_point deadline = deadline_in(timeout_);
    std::vector<std::pair<HostId, talk::Hello>> hellos;
    while (hellos.size() + 1 < size() && SteadyClock::now() < deadline && !interrupted()) {
        std::optional<FrameChannel> channel = point.admit(std::min(deadline, deadline_in(100ms)));
        if (!channel) continue;
        talk::Message message;
        try {
            message = talk::decode(channel->await(deadline).value_or(""));
        } catch (const ChannelLost& loss) {
            throw InputError({}, fmt::format("a rank {}", loss.what()),
                             "see what the launcher printed, and run the same pcclab on every host");
        }
        const auto* hello = std::get_if<talk::Hello>(&message);
        if (hello == nullptr || hello->rank >= size() || lines_[hello->rank].channel) {
            throw InputError({}, "a rank came twice, or is of another launch",
                             "give each launch its own folder, or its own PCCLAB_SECRET");
        }
        lines_[hello->rank] = {printable(hello->host), std::move(channel)};
        hellos.emplace_back(hello->rank, *hello);
    }
    // Only now, so that every rank is there to hear the cause.
    for (const auto& [rank, hello] : hellos) check_hello(rank, hello);
    std::vector<std::string> missing;
    for (HostId rank = 0; rank < size(); ++rank) {
        if (!lines_[rank].channel) missing.push_back(name(rank));
    }
    if (missing.empty()) return;
    throw InputError({},
                     fmt::format("{} did not arrive at {} within {}", some_of(missing), machine_name(),
                                 rounded_text(timeout_)),
                     point.hint());
}

void RankConnections::check_hello(HostId rank, const talk::Hello& hello) {
    lines_[rank].host = printable(hello.host);
    if (const std::string difference = outline_difference(hello.outline, outline_); !difference.empty()) {
        throw InputError({name(rank)}, "it has another scenario: " + printable(difference),
                         "give every rank the same files, options and pcclab");
    }
}

void RankConnections::tell(HostId rank, const talk::Message& message) {
    Line& line = lines_[rank];
    if (!line.channel || line.is_lost || !line.refusal.empty()) return;
    try {
        line.channel->send(talk::encode(message), timeout_);
    } catch (const ChannelLost& loss) {
        line.refusal = loss.what();
        line.may_have_more = true;
    }
}

void RankConnections::tell_all(const talk::Message& message) {
    for (HostId rank = 0; rank < size(); ++rank) tell(rank, message);
}

std::string RankConnections::describe_loss(Line& line, const std::string& loss) const {
    // Its files close a moment before its status can be had.
    for (int tries = 0; line.child && !line.child->status() && tries < 50; ++tries)
        std::this_thread::sleep_for(10ms);
    const std::optional<int> status = line.child ? line.child->status() : std::nullopt;
    if (!status) return loss;
    if (launch_ == "ssh") return fmt::format("{} (ssh ended with status {})", loss, *status);
    return *status > 128
               ? fmt::format("was killed by signal {} ({})", *status - 128, strsignal(*status - 128))
               : fmt::format("ended with status {}", *status);
}

std::optional<RankConnections::Heard> RankConnections::take(HostId rank) {
    Line& line = lines_[rank];
    if (line.is_lost || !line.may_have_more) return std::nullopt;
    try {
        if (const std::optional<std::string> frame = line.channel->take())
            return Heard{rank, talk::decode(*frame)};
        if (!line.refusal.empty()) throw ChannelLost{line.refusal};
    } catch (const ChannelLost& loss) {
        line.is_lost = true;
        return Heard{rank, std::nullopt, describe_loss(line, loss.what())};
    }
    line.may_have_more = false;
    return std::nullopt;
}

std::optional<RankConnections::Heard> RankConnections::next(SteadyClock::time_point deadline) {
    while (true) {
        if (SteadyClock::now() >= next_heartbeat_) {
            tell_all(talk::Heartbeat{});
            next_heartbeat_ = deadline_in(timeout_ / 4);
        }
        for (HostId turn = 0; turn < size(); ++turn) {
            if (std::optional<Heard> heard = take(next_to_hear_++ % size())) return heard;
        }
        std::vector<pollfd> waits;
        for (const Line& line : lines_)
            waits.push_back({line.is_lost ? -1 : line.channel->readable_file(), POLLIN});
        const int ready =
            poll(waits.data(), waits.size(), milliseconds_until(std::min(deadline, next_heartbeat_)));
        if (ready < 0 || (ready == 0 && SteadyClock::now() >= deadline)) return std::nullopt;
        for (HostId rank = 0; rank < size(); ++rank) lines_[rank].may_have_more |= waits[rank].revents != 0;
    }
}

void RankConnections::fail_for(const Heard& heard) const {
    const auto* trouble = heard.message ? std::get_if<talk::ErrorMessage>(&*heard.message) : nullptr;
    if (trouble == nullptr) {
        throw InputError(
            {}, fmt::format("{} {}", name(heard.rank), heard.message ? "spoke out of turn" : heard.loss),
            launch_ == "ssh" ? "check that `ssh HOST` needs no password, and that pcclab has the same path "
                               "there, or set PCCLAB_REMOTE_PROGRAM"
                             : "see what it printed");
    }
    const std::string text = printable(trouble->message);
    const std::size_t cure = text.find("; ");
    throw InputError({name(heard.rank)}, text.substr(0, cure),
                     cure == std::string::npos ? "see what it printed" : text.substr(cure + 2));
}

std::vector<talk::Message> RankConnections::gather_any(std::size_t kind, std::string_view task,
                                                       std::vector<HostId> ranks) {
    if (ranks.empty()) {
        ranks.resize(size());
        std::iota(ranks.begin(), ranks.end(), 0);
    }
    std::map<HostId, talk::Message> answers;
    const SteadyClock::time_point deadline = deadline_in(timeout_);
    while (answers.size() < ranks.size()) {
        if (std::optional<Heard> heard = next(deadline)) {
            if (!heard->message || heard->message->index() != kind ||
                !std::ranges::binary_search(ranks, heard->rank))
                fail_for(*heard);
            answers[heard->rank] = std::move(*heard->message);
        } else if (interrupted() || SteadyClock::now() >= deadline) {
            std::vector<std::string> late;
            for (const HostId rank : ranks) {
                if (!answers.contains(rank)) late.push_back(name(rank));
            }
            throw InputError(
                {}, fmt::format("{} did not {} within {}", some_of(late), task, rounded_text(timeout_)),
                "check that host, or raise testbed.timeout");
        }
    }
    std::vector<talk::Message> all;
    for (auto& answer : answers) all.push_back(std::move(answer.second));
    return all;
}

void RankConnections::dismiss(const talk::Shutdown& farewell) {
    is_dismissed_ = true;
    tell_all(farewell);
    const SteadyClock::time_point deadline = deadline_in(std::min<Time>(timeout_, 10s));
    for (Line& line : lines_) {
        if (!line.child) {
            // A launcher kills all ranks when one fails, so they hold on until the result is written.
            if (line.channel && farewell.status != 0) line.channel->close_at_exit();
            continue;
        }
        while (!line.is_lost && !line.child->status() && SteadyClock::now() < deadline) {
            // A rank that is busy sending would never read its farewell.
            pollfd wait{line.channel->readable_file(), POLLIN};
            if (std::array<char, 1 << 14> unwanted;
                poll(&wait, 1, 10) == 1 && read(wait.fd, unwanted.data(), unwanted.size()) <= 0) {
                std::this_thread::sleep_for(1ms);
            }
        }
    }
}

}  // namespace pcclab
