// Traces of requests, as their makers publish them and as people save them.
#include "formats/requests/request_trace.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "formats/format_table.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;

class RequestTraces : public testing::Test {
protected:
    RequestTrace read(const std::string& text) const { return read_request_trace(here.write("t.csv", text)); }
    std::string error(const std::string& text) const {
        return complaint([&] { read(text); });
    }
    Simulation run(const std::string& text, const std::string& keys = "") const {
        return Simulation{star(1, fmt::format("kind = 'inference'\nmodel = 'llama-8b'\nrequests = '{}'\n{}",
                                              here.write("t.csv", text).string(), keys)),
                          {"backend=flow"}};
    }

    Workspace here;
};

TEST_F(RequestTraces, ReadAlikeInEachFormatAndSpelling) {
    for (const char* text :
         {"TIMESTAMP,ContextTokens,GeneratedTokens\r\n2023-11-16 23:59:59.2500000,374,44\r\n2023-11-17 "
          "00:00:00.7500000,1396,109\r\n",
          "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-05-10T23:59:59.25+00:00,374,44\n2024-05-11T02:00:00."
          "75+02:00,1396,109",
          "My trace\n\ngeneratedtokens;timestamp;contexttokens\n44;16.11.2023 "
          "23:59:59,25;374\n109;17.11.2023 "
          "00:00:00,75;1.396\n;;\n",
          "TIMESTAMP\tContext Tokens\tGenerated Tokens\n11/16/2023 11:59:59.25 PM\t374\t44\n11/17/2023 "
          "12:00:00.75 AM\t1,396\t109\n",
          "TIMESTAMP|ContextTokens|GeneratedTokens\n03/11/23 23:59:59.25Z|374|44\n04/11/23 00:00:00.75 "
          "UTC|1396|109\n",
          "\"TIMESTAMP\",\"ContextTokens\",\"GeneratedTokens\"\n\"Nov 16, 2023 10:00:01.5\",1396.0,109\n16 "
          "Nov 2023 10:00,374,44\n",
          "Timestamp,Session ID,Model,Request tokens,Response "
          "tokens\n5,a,ChatGPT,374,44\n6,b,GPT-4,80,0\n6.5,c,GPT-4,1396,109\n",
          "arrived_at num_prefill_tokens num_decode_tokens\n0.0 374 44\narrived_at num_prefill_tokens "
          "num_decode_tokens\n1.5 1396 109\n",
          R"({"timestamp": 0, "input_length": 374, "output_length": 44, "hash_ids": [0]})"
          "\n"
          R"({"timestamp": 1500, "input_length": 1396, "output_length": 109, "hash_ids": []})"
          "\n\n",
          "[\n"
          R"({"timestamp": 7000, "output_length": 44,)"
          "\n"
          R"("input_length": 374}, {"timestamp": 8500, "input_length": 1396, "output_length": 109}])"}) {
        SCOPED_TRACE(text);
        const RequestTrace trace = read(text);
        ASSERT_EQ(trace.rows.size(), 2);
        EXPECT_DOUBLE_EQ(trace.rows[1].seconds, 1.5);
        EXPECT_EQ(trace.rows[0].request.output, 44);
        EXPECT_EQ(trace.rows[1].request.prompt, 1396);
        EXPECT_EQ(detect_format(here.path("t.csv")).name, "requests");
    }
}

TEST_F(RequestTraces, ThatCannotBeReadNameTheLineAndTheCure) {
    const std::string azure = "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:15:46,1,1\n";
    EXPECT_THAT(error(azure + "2023-11-16 18:15:47,-3,1"),
                AllOf(HasSubstr("t.csv:3"), HasSubstr("whole number")));
    EXPECT_THAT(error(azure + "2023-11-16 18:15:47,3"),
                AllOf(HasSubstr("t.csv:3"), HasSubstr("'GeneratedTokens' is missing")));
    EXPECT_THAT(error(azure + "2023-11-16 18:15:47,3,4,5"), HasSubstr("4 cells"));
    EXPECT_THAT(error(azure + "2023-02-31 18:15:47,3,4"), HasSubstr("write a date such as"));
    EXPECT_THAT(error(azure + "15:46.7,3,4"), HasSubstr("a spreadsheet has dropped its date"));
    EXPECT_THAT(error(azure + "#DIV/0!,3,4"), HasSubstr("t.csv:3"));
    EXPECT_THAT(error(azure + "17,3,4"), HasSubstr("as the rows before it"));
    EXPECT_THAT(error("TIMESTAMP,ContextTokens,GeneratedTokens\n45246.76,3,4"),
                HasSubstr("when its cell is a number"));
    EXPECT_THAT(error("when,in,out\n1,2,3"),
                AllOf(HasSubstr("t.csv:1"), HasSubstr("TIMESTAMP,ContextTokens")));
    EXPECT_THAT(error("{\"input_length\": 1, \"output_length\": 1}\n{\"input_length\": 1}"),
                AllOf(HasSubstr("t.csv:2"), HasSubstr("lacks a length")));
    EXPECT_THAT(complaint([&] { run(azure + "2023-11-16 18:15:47,900000,4"); }),
                AllOf(HasSubstr("t.csv:3"), HasSubstr("can never fit")));
    EXPECT_THAT(complaint([&] { run(azure + "2023-12-16 18:15:47,9,4"); }),
                AllOf(HasSubstr("t.csv:3"), HasSubstr("rate_scale")));
}

TEST_F(RequestTraces, AreSpreadOverTheTicksOfACoarseClockAndScaled) {
    std::string text;
    for (const int tick : {0, 3000, 5999}) {
        for (int i = 0; i < 4; ++i)
            text += fmt::format(R"({{"timestamp": {}, "input_length": 9, "output_length": {}}})"
                                "\n",
                                tick, 1);
    }
    text += R"({"timestamp": 5999, "input_length": 9, "output_length": 0})";
    const Simulation spread = run(text);
    EXPECT_EQ(spread["jobs.0.failed_requests"], 1);
    EXPECT_EQ(spread["jobs.0.spread_requests"], 9);
    EXPECT_THAT(spread.scenario.notes, Contains(HasSubstr("ticks every 2.999 s")));
    EXPECT_NEAR(spread["jobs.0.time_s"], 5.999 + 0.75 * 2.999, 0.02);
    EXPECT_NEAR(run(text, "spread = false")["jobs.0.time_s"], 5.999, 0.02);
    EXPECT_NEAR(run(text, "rate = 11")["jobs.0.time_s"], 1, 0.02);
    EXPECT_EQ(run(text, "rate_scale = 3\nuntil = '1s'")["jobs.0.requests"], 4);
    EXPECT_EQ(run(text, "count = 5")["jobs.0.requests"], 5);
}

TEST_F(RequestTraces, ShareOnlyTheirLeadingPieces) {
    const Simulation shared =
        run(R"({"timestamp": 0, "input_length": 1600, "output_length": 1, "hash_ids": [1, 2, 3, 4]}
        {"timestamp": 1000, "input_length": 1600, "output_length": 1, "hash_ids": [1, 2, 9, 4]}
        {"timestamp": 2000, "input_length": 1600, "output_length": 1, "hash_ids": [2, 3, 4, 5]})");
    EXPECT_EQ(shared["jobs.0.cached_tokens"], 1024);
}

TEST_F(RequestTraces, WithNoTimesNeedARate) {
    const std::string text = "num_prefill_tokens,num_decode_tokens,pd_ratio\n10,1,10\n20,1,20\n";
    EXPECT_THAT(complaint([&] { run(text); }), HasSubstr("rate = 5"));
    const Simulation timed = run(text, "rate = 0.5\narrivals = 'even'");
    EXPECT_NEAR(timed["jobs.0.time_s"], 2, 0.02);
    EXPECT_THAT(timed.scenario.notes, Contains(HasSubstr("1 column will not be used: 'pd_ratio'")));
}

TEST(RequestSamples, OfAzuresTraceAndVidursCopyOfItAgree) {
    const fs::path azure = sample_path("requests/AzureLLMInferenceTrace_conv.head.csv");
    if (azure.empty()) GTEST_SKIP() << "the samples are absent";
    const RequestTrace first = read_request_trace(azure);
    const RequestTrace second = read_request_trace(sample_path("requests/vidur_splitwise_conv.head.csv"));
    ASSERT_EQ(first.rows.size(), second.rows.size());
    for (std::size_t row = 0; row < first.rows.size(); ++row) {
        EXPECT_NEAR(first.rows[row].seconds, second.rows[row].seconds, 2e-6);
        EXPECT_EQ(first.rows[row].request.prompt, second.rows[row].request.prompt);
    }
    EXPECT_NEAR(read_request_trace(sample_path("requests/mooncake_conversation_trace.head.jsonl"))
                    .spread_over_ticks()
                    .value_or(0),
                3, 0.01);
}

}  // namespace
}  // namespace pcclab::test
