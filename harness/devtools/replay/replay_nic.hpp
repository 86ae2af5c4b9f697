// Running firmware on recorded events, with no fabric.
#pragma once

#include <map>

#include "recording/recording.hpp"

namespace pcclab {

/// One NIC with no fabric, which plays the steps of a recording.
class ReplayNic {
public:
    struct StepResult {
        /// This is set for an event that the firmware takes, and at the end of a step::RunAlone.
        std::optional<cores::CcResult> result;
        cores::CallCost work;
        /// Whether the firmware refused a parameter or a mailbox call, or has no service handler.
        bool refused = false;
        /// Whether the flow's rate failed to recover in a step::RunAlone.
        bool starved = false;
        cores::ByteString response;
    };

    /// `source` names the recording in messages. Throws FirmwareFault.
    ReplayNic(std::shared_ptr<const cores::Firmware> firmware, NicSetup setup, std::string source = {});
    ReplayNic(const std::shared_ptr<const cores::Image>& image, const NicSetup& setup,
              std::string source = {})
        : ReplayNic(std::make_shared<const cores::Firmware>(image, setup.ports, setup.threads), setup,
                    std::move(source)) {}

    /// Throws FirmwareFault, and InputError for a step that does not fit this firmware.
    StepResult play(const ReplayStep& step);
    /// Returns false for a step that names a parameter or a global which this firmware lacks.
    bool knows(const ReplayStep& step) const;

    /// Returns the NIC's memory, with this flow's context in the call frame.
    cores::Memory memory_of(std::uint32_t tag);
    cores::Instance& nic() { return nic_; }
    const cores::Algorithm& algorithm() const { return algorithm_; }
    /// Returns the static warnings, and then those of the handlers so far.
    std::vector<cores::FirmwareWarning> warnings() const;

private:
    enum class Recovery : std::uint8_t { done, under_way, stuck };

    struct Flow {
        std::uint32_t number;
        cores::Context context{};
        /// This holds the latest rate and window, and whether a probe has been asked for and not yet sent.
        cores::CcResult result{cores::line_rate_units};
        /// This is the total of its last SACK.
        std::uint32_t received = 0;
    };

    Flow& flow(std::uint32_t tag);
    const cores::Symbol* find_global(const step::SetGlobal& set) const;
    StepResult act(const step::HandleEvent& handle, const Origin& origin);
    StepResult act(const step::WriteParameter& write, const Origin& origin);
    StepResult act(const cores::MailboxCall& call, const Origin& origin);
    StepResult act(const cores::ServiceCall& call, const Origin& origin);
    StepResult act(const step::SetContext& set, const Origin& origin);
    StepResult act(const step::SetGlobal& set, const Origin& origin);
    StepResult act(const step::Restart& restart, const Origin& origin);
    StepResult act(const step::RunAlone& alone, const Origin& origin);
    Recovery run_alone(std::uint32_t tag, int most_events);
    bool recovers_on_sacks(std::uint32_t tag);

    std::shared_ptr<const cores::Firmware> firmware_;
    NicSetup setup_;
    std::string source_;
    cores::Algorithm algorithm_;
    cores::Instance nic_;
    std::map<std::uint32_t, Flow> flows_;
};

/// Returns text such as "rate 123456 (47.09 Gbps) and a probe".
std::string result_text(const std::optional<cores::CcResult>& result, Rate port);

}  // namespace pcclab
