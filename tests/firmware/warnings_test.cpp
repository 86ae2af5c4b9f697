// Each kind of firmware warning, raised in a real run and traced to its source line.
#include <gmock/gmock.h>

#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

/// Each NIC has four flows, so that its handlers overlap.
const std::string incast = star(3, "kind = 'incast'\nflows = 8\nsize = '1MB'");

RunRecord run_of(const std::string& source, std::vector<std::string> settings = {}) {
    const Workspace workspace;
    settings.push_back("firmware.source=" + workspace.write("probe.c", source).string());
    return Simulation{incast, settings}.record;
}

auto warnings_of(const std::string& handler, const std::string& declarations = {}) {
    const RunRecord record = run_of(firmware_source(handler, declarations));
    EXPECT_EQ(record.ending.kind, fabric::Ending::Kind::finished);
    return record.firmware_warnings;
}

auto one_warning(const std::string& kind, const std::string& text, int line = 100) {
    return ElementsAre(
        Pair(kind, AllOf(HasSubstr(text), HasSubstr("probe.c:" + std::to_string(line) + ':'))));
}

TEST(FirmwareWarnings, ReportAGlobalThatTwoCoresWriteAtOnce) {
    EXPECT_THAT(warnings_of("total += 1;", "static uint32_t total;"),
                one_warning("race", "the global total"));
    EXPECT_THAT(
        run_of(firmware_source("total += 1;", "static uint32_t total;"), {"nic.cores=1"}).firmware_warnings,
        IsEmpty());
}

TEST(FirmwareWarnings, AreNotRaisedByCountersAtomicsOrAGlobalForEachCore) {
    EXPECT_THAT(warnings_of(R"(doca_pcc_dev_get_counters(0, 0)[0]++;
        __atomic_fetch_add(&total, 1, __ATOMIC_RELAXED);
        each[doca_pcc_dev_thread_rank()]++;)",
                            "uint32_t total, each[256];"),
                IsEmpty());
}

TEST(FirmwareWarnings, ReportAGetterOnTheWrongEvent) {
    const std::string read = "context->data[0] = doca_pcc_dev_get_rtt_req_send_timestamp(event);";
    EXPECT_THAT(
        warnings_of(read),
        one_warning("wrong-getter", "doca_pcc_dev_get_rtt_req_send_timestamp() is not for TX events"));
    EXPECT_THAT(warnings_of("context->data[0] = doca_pcc_dev_get_flow_qpn(event);"),
                one_warning("wrong-getter", "doca_pcc_dev_get_flow_qpn()"));
    EXPECT_THAT(
        warnings_of(
            "results->rtt_req = 1; if (doca_pcc_dev_get_ev_attr(event).ev_type == DOCA_PCC_DEV_EVNT_RTT) " +
            read),
        IsEmpty());
}

TEST(FirmwareWarnings, ReportARateOfZeroOrAboveTheMaximum) {
    // The count is a global, so finding the line needs the handler undone exactly.
    EXPECT_THAT(
        warnings_of(
            "if (++doca_pcc_dev_get_counters(0, 0)[0] == 50)\n *(volatile uint32_t*)&results->rate = 0;"),
        one_warning("bad-rate", "the rate is 0", 101));
    EXPECT_THAT(warnings_of("results->rate = context->data[0] - 1;"),
                one_warning("bad-rate", "the rate is 4294967295"));
}

TEST(FirmwareWarnings, ReportFloatingPoint) {
    EXPECT_THAT(warnings_of("results->rate = (context->data[0] + 1000000) * 0.5;"),
                one_warning("floating-point", "fixed point"));
}

TEST(FirmwareWarnings, ReportDivisionByZero) {
    EXPECT_THAT(warnings_of("context->data[1] = 77 / context->data[0];"),
                one_warning("zero-divisor", "division by zero"));
}

TEST(FirmwareWarnings, ReportASlotThatNoEventReaches) {
    const std::string source = firmware_source("", "", R"(struct doca_pcc_dev_algo_meta_data meta = {0};
        doca_pcc_dev_algo_init_metadata(0, &meta, 0, 0);
#line 50
        doca_pcc_dev_init_algo_slot(0, 2, 0, 1);)");
    EXPECT_THAT(run_of(source).firmware_warnings, one_warning("unreached-slot", "set nic.algo_slot = 2", 50));
    EXPECT_THAT(run_of(source, {"nic.algo_slot=2"}).firmware_warnings, IsEmpty());
}

TEST(FirmwareFaults, ThatCorruptMemoryEndTheRunAndNameTheCaller) {
    const RunRecord overrun = run_of(
        firmware_source("clear(context->data + 1); results->rate = 9;",
                        "__attribute__((noinline)) static void clear(uint32_t* words) { words[11] = 0; }"));
    EXPECT_EQ(overrun.ending.kind, fabric::Ending::Kind::firmware_fault);
    EXPECT_THAT(overrun.ending.message,
                AllOf(HasSubstr("byte 48 of the flow's context"),
                      HasSubstr("called from doca_pcc_dev_user_algo() at "), HasSubstr("probe.c:100")));
    const RunRecord deep = run_of(firmware_source("results->rate = dive(context->data[0]);",
                                                  "#line 7\nstatic int dive(int n) { volatile int pad[8] = "
                                                  "{n}; return n > 9999 ? 0 : dive(n + 1) + pad[0]; }"));
    EXPECT_THAT(deep.ending.message, AllOf(HasSubstr("stack overflow"), HasSubstr("probe.c:7")));
}

TEST(FirmwareWarnings, AreNotRaisedByTheBuiltInFirmware) {
    for (const std::string& name : builtin_firmware_names()) {
        const Simulation run{star(5, "kind = 'incast'\nflows = 16\nsize = '1MB'") +
                                 "[[fault]]\nkind = 'link-loss'\nrate = 0.001",
                             {"firmware.source=" + name}};
        EXPECT_EQ(run["flows.finished"], 16) << name;
        EXPECT_THAT(run.record.firmware_warnings, IsEmpty()) << name;
    }
}

}  // namespace
}  // namespace pcclab::test
