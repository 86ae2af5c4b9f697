#include <gmock/gmock.h>

#include "runtime/instance.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::cores {
namespace {

using testing::ElementsAre;

Context after(const std::string& handler, const Event& event) {
    Instance instance{test::start_source(test::firmware_source("uint32_t* out = context->data;\n" + handler)),
                      3, 10'000};
    Context context{};
    instance.handle(event, context);
    return context;
}

TEST(Headers, EachCompilesAloneWithNoWarning) {
    const auto result = test::Workspace{}.shell(R"(for header in "$1"/*.h; do
        echo "#include <${header##*/}>" | riscv64-unknown-elf-gcc -ffreestanding -Wall -Wextra -Werror -I"$1" -I"$1/../abi" -fsyntax-only -xc - || exit 1
    done)",
                                                {test::source_path("pcc-api/include")});
    EXPECT_EQ(result.status, 0) << result.err;
}

TEST(Events, OfTransmissionReadBackThroughTheGetters) {
    const Event event{.port = 1,
                      .flags = tx_flag::probe_sent,
                      .flow_tag = 0xaabbccdd,
                      .qp_number = 0x123456,
                      .timestamp = 900,
                      .first_timestamp = 800,
                      .count = 3,
                      .bytes = 3 * 1104};
    EXPECT_THAT(after(R"(
        *out++ = doca_pcc_dev_get_ev_attr(event).ev_type == DOCA_PCC_DEV_EVNT_ROCE_TX;
        *out++ = doca_pcc_dev_get_ev_attr(event).port_num;
        *out++ = doca_pcc_dev_get_ev_attr(event).flags == DOCA_PCC_DEV_TX_FLAG_RTT_REQ_SENT;
        *out++ = doca_pcc_dev_get_flowtag(event);
        *out++ = doca_pcc_dev_get_flow_qpn(event);
        *out++ = doca_pcc_dev_get_timestamp(event);
        *out++ = doca_pcc_dev_get_roce_first_timestamp(event);
        *out++ = doca_pcc_dev_get_roce_tx_cntrs(event).sent_pkts;
        *out++ = doca_pcc_dev_get_roce_tx_cntrs(event).sent_32bytes;
        *out++ = ((unsigned char*)event)[16];
        *out++ = attr->algo_slot;
        *out++ = sizeof *event;)",
                      event),
                ElementsAre(1, 1, 1, 0xaabbccdd, 0x123456, 900, 800, 3, 104, 0xaa, 3, 44));
}

TEST(Events, OfFeedbackReadBackThroughTheGetters) {
    const std::string handler = R"(
        *out++ = doca_pcc_dev_get_ack_nack_cnp_extra(event).num_coalesced;
        *out++ = doca_pcc_dev_get_roce_ack_first_sn(event);
        *out++ = doca_pcc_dev_get_sn(event);
        *out++ = doca_pcc_dev_get_rtt_req_send_timestamp(event);
        *out++ = doca_pcc_dev_get_rtt_req_recv_timestamp(event);)";
    const Context cnp = after(handler, {.type = EventType::cnp, .psn = 9, .first_psn = 7, .count = 70000});
    EXPECT_EQ(std::tuple(cnp[0], cnp[1], cnp[2]), std::tuple(65535, 7, 9));
    const Context rtt =
        after(handler, {.type = EventType::rtt, .first_timestamp = 100, .responder_timestamp = 555});
    EXPECT_EQ(std::tuple(rtt[3], rtt[4]), std::tuple(100, 555));
}

TEST(Events, OfTransmissionGiveTheFlowsTotalWithThoseThatWereDropped) {
    Instance instance{test::start_source(test::firmware_source(
                          "context->data[0] = doca_pcc_dev_get_roce_tx_rp_accumulate_send_bytes(event);")),
                      0, 1000};
    const auto total_after = [&](std::uint32_t flow, std::uint32_t bytes) {
        Context context{};
        instance.nic_state().flow = flow;
        instance.handle({.bytes = bytes}, context);
        return context[0];
    };
    EXPECT_EQ(total_after(0, 100), 100);
    EXPECT_EQ(total_after(1, 7), 7);
    instance.count_dropped(0, {.bytes = 20});
    EXPECT_EQ(total_after(0, 3), 123);
}

TEST(Arithmetic, GivesTheDocumentedValues) {
    EXPECT_THAT(after(R"(
        volatile uint32_t one = 1;
        *out++ = doca_pcc_dev_fxp_mult(58982 * one, 1048576);
        *out++ = doca_pcc_dev_fls(0xf * one);
        *out++ = doca_pcc_dev_fxp_mult(6, doca_pcc_dev_fxp_recip(2 * one));
        *out++ = doca_pcc_dev_fxp_log2(one << 19);
        *out++ = doca_pcc_dev_fxp_power2((uint32_t)-65536 * one);
        *out++ = doca_pcc_dev_mult(one << 31, 4) >> 32;
        *out++ = doca_pcc_dev_get_port_speed(0);
        *out++ = doca_pcc_dev_get_logical_ports();
        *out++ = doca_pcc_dev_get_algo_index(0, 3);
        *out++ = doca_pcc_dev_get_algo_index(0, DOCA_PCC_DEV_ALGO_SLOT_INTERNAL);)",
                      {}),
                ElementsAre(943712, 4, 3 << 16, 3 << 16, 1 << 15, 2, 400, 1, 0x10, 15, 0, 0));
}

TEST(Printf, FormatsAsCDoesAndIsCapped) {
    Instance instance{
        test::start_source(test::firmware_source(
            R"(doca_pcc_dev_printf("%d %u %5x|%-3s|%c %lu %lld %.2s %03d %% %*d\n", -1, -1, 0xab, "a", 'z', 1UL << 40, -2LL, "xyz", 7, 3, 5);)")),
        0, 10'000};
    Context context{};
    for (int i = 0; i < 1005; ++i) instance.handle({}, context);
    EXPECT_EQ(instance.log().entries.at(0).text, "-1 4294967295    ab|a  |z 1099511627776 -2 xy 007 %   5\n");
    EXPECT_EQ(instance.log().entries.size(), 1000);
    EXPECT_EQ(instance.log().cut, 5);
}

TEST(Parameters, AreDeclaredAndWrittenThroughTheFirmwaresCallback) {
    const auto firmware = test::start_source(
        test::firmware_source("results->rate = doca_pcc_dev_get_algo_params(0, 0)[0];",
                              R"(static const volatile char text[] = "STEP, how far [Mbps]";)", R"(
        struct doca_pcc_dev_algo_meta_data meta = {0};
        doca_pcc_dev_algo_init_metadata(0, &meta, 1, 0);
        doca_pcc_dev_algo_init_param(0, 0, 5, 90, 2, 1, sizeof text, (uint64_t)text);
        if (doca_pcc_dev_algo_init_param(0, 1, 5, 90, 2, 1, 0, 0) == DOCA_PCC_DEV_STATUS_FAIL) *mask = 1 << DOCA_PCC_DEV_EVNT_RTT;
        doca_pcc_dev_init_algo_slot(0, 0, 0, 1);)"));
    const Parameter& step = firmware->catalog().in_slot(0)->parameters.at(0);
    EXPECT_EQ(std::tie(step.description.name, step.description.text, step.description.unit),
              std::tuple("STEP", "how far", "Mbps"));
    EXPECT_EQ(std::tuple(step.initial, step.min, step.max), std::tuple(5, 2, 90));
    EXPECT_FALSE(firmware->takes(EventType::rtt));

    EXPECT_TRUE(firmware->set_parameter(0, 0, 42));
    EXPECT_FALSE(firmware->set_parameter(0, 0, 13));
    Context context{};
    EXPECT_EQ(Instance(firmware, 0, 1000).handle({}, context).result.rate, 42);
}

TEST(Slots, TheInternalOneIsDcqcnUnderAnyFirmware) {
    const std::string incast = test::star(5, "kind = 'incast'\nsize = '2MB'");
    const test::Simulation own{incast, {"firmware.source=dcqcn", "nic.profile=ideal"}};
    const test::Simulation internal{
        incast, {"firmware.source=barre", "nic.profile=ideal", "nic.algo_slot=15", "nic.cnp_interval=4us"}};
    EXPECT_GT(own["firmware.counters.cuts"], 0);
    EXPECT_EQ(internal["firmware.counters.cuts"], own["firmware.counters.cuts"]);
    EXPECT_EQ(internal["sim_time_s"], own["sim_time_s"]);
}

}  // namespace
}  // namespace pcclab::cores
