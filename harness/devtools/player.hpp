#pragma once

#include <map>

#include "recording/recording.hpp"

namespace pcclab {

/// One NIC with no fabric, which takes the steps of a recording.
class Player {
public:
    struct Played {
        /// For an event that the firmware takes, and at the end of a calm.
        std::optional<cores::CcResult> verdict;
        cores::Work work;
        /// The firmware refused a parameter or a mailbox call.
        bool refused = false;
        /// A calm did not lift the flow.
        bool starved = false;
        cores::ByteString response;
    };

    /// `source` names the recording in messages. Throws FirmwareFault.
    Player(std::shared_ptr<const cores::Firmware> firmware, NicSetup setup, std::string source = {});
    Player(const std::shared_ptr<const cores::Image>& image, const NicSetup& setup, std::string source = {})
        : Player(std::make_shared<const cores::Firmware>(image, setup.ports), setup, std::move(source)) {}

    /// Throws FirmwareFault, and InputError for a step that does not fit this firmware.
    Played play(const ReplayStep& step);
    /// False for a step that names a parameter or a global which this firmware lacks.
    bool knows(const ReplayStep& step) const;

    /// The NIC's memory with this flow's context in its place.
    cores::Memory memory_of(std::uint32_t tag);
    cores::Instance& nic() { return nic_; }
    const cores::Algorithm& algorithm() const { return algorithm_; }
    /// Those that stand from the start, then those of the handlers so far.
    std::vector<cores::FirmwareWarning> raised_warnings() const;

private:
    enum class Recovery : std::uint8_t { done, under_way, stuck };

    struct Flow {
        std::uint32_t number;
        cores::Context context{};
        /// The latest rate, and whether a probe is owed.
        cores::CcResult verdict{cores::line_rate_units};
    };

    Flow& flow(std::uint32_t tag);
    const cores::Symbol* find_global(const step::SetGlobal& set) const;
    Played act(const step::Handle& handle, const Origin& origin);
    Played act(const step::Write& write, const Origin& origin);
    Played act(const cores::MailboxCall& call, const Origin& origin);
    Played act(const step::SetContext& set, const Origin& origin);
    Played act(const step::SetGlobal& set, const Origin& origin);
    Played act(const step::Restart& restart, const Origin& origin);
    Played act(const step::Calm& calm, const Origin& origin);
    Recovery run_alone(std::uint32_t tag, int most_events);

    std::shared_ptr<const cores::Firmware> firmware_;
    NicSetup setup_;
    std::string source_;
    cores::Algorithm algorithm_;
    cores::Instance nic_;
    std::map<std::uint32_t, Flow> flows_;
};

/// "123456 (47.09 Gb/s)", with " and a probe" if it asks for one.
std::string verdict_text(const std::optional<cores::CcResult>& verdict, Rate port);

}  // namespace pcclab
