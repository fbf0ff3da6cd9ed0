// The reader of traces, on the faults of real files.
#include "traces/json_cursor.hpp"
#include "traces/trace_file.hpp"
#include "why/why_fixture.hpp"

namespace runbench::test {
namespace {

traces::Trace read_in_pieces(std::string_view text, std::size_t size) {
  return traces::read_trace(
      [&] {
        const std::string_view piece = text.substr(0, size);
        text.remove_prefix(piece.size());
        return piece;
      },
      "trace");
}

TEST(TraceReader, ATraceThatIsCutAtAnyByteIsRefused) {
  const std::string whole = gpu_trace({}, 1).json();
  EXPECT_EQ(read_in_pieces(whole, 1).device.size(), 4);
  for (std::size_t size = 1; size < whole.size(); ++size) {
    EXPECT_THAT([&] { read_in_pieces(whole.substr(0, size), 7); },
                ::testing::ThrowsMessage<Error>(HasSubstr("cut short")))
        << size;
  }
}

TEST(TraceReader, NamesThatPyTorchDoesNotEscapeAreRead) {
  const std::vector<std::pair<std::string, std::string>> rows{
      {R"(\u00e9 \"b\" a\\)", "é \"b\" a\\"},
      {R"(say "a", "b"] now)", R"(say "a", "b"] now)"},
      {R"("quoted")", R"("quoted")"},
      {"two\nlines", "two\nlines"},
      {"byte \xff", "byte \uFFFD"},
      {R"(C:\Users\ada\x.py(3): f)", "x.py(3): f"},
      {R"(C:\temp\bob)", "<hidden>"},
      {"<method f of object at 0x7f12>", "<method f of object>"}};
  for (const auto& [written, read] : rows) {
    MadeUpTrace made;
    made.event("cpu_op", written, 0, 1, 1, R"("occupancy": N/A, "bandwidth": inf)");
    const traces::Trace trace = read_in_pieces(made.json(), 3);
    EXPECT_EQ(trace.names.at(trace.host.at(0).name), read);
    EXPECT_EQ(trace.host[0].end - trace.host[0].start, 1'000'000) << written;
  }
}

TEST(TraceReader, NamesLoseWhatMayBePrivate) {
  struct Row {
    const char* why;
    std::string written;
    std::string shown;  ///< If it is empty, the name stays as it is.
    const char* category = "user_annotation";
  };
  const std::vector<Row> rows{
      {"a frame", "ada/my work (2)/train.py(7): <module>", "train.py(7): <module>"},
      {"a script with its owner's name", "/home/ada/ada_v2.py(7): f", "<hidden>(7): f"},
      {"a script without an extension", "/opt/bin/ada(7): f", "<hidden>"},
      {"the last component is a user", "scan /scratch/ada", "scan <hidden>"},
      {"a path with spaces", "open('/mnt/Ada Lovelace/my set.bin')", "open('<hidden>"},
      {"a path after a mark", "read#/data/ada", "read#<hidden>"},
      {"a relative path", "load ada/thesis/set.bin", "load <hidden>"},
      {"a relative path that ends in a user", "data/ada", "data/<hidden>"},
      {"a relative path that starts with a space in it", "Ada L/data", "<hidden> L/data"},
      {"a user's number", "u123456/data", "<hidden>/data"},
      {"a name in another script", "data/\u674e", "data/<hidden>"},
      {"a parent folder", "cache=../data/x", "cache=<hidden>"},
      {"a home folder", "sync ~ada", "sync <hidden>"},
      {"Windows", R"(save D:\\Ada L\\x.pt)", "save <hidden>"},
      {"a Windows share", R"(\\\\filer\\ada)", "<hidden>"},
      {"a URL", "get https://ada:pw@filer/x?sig=1", "get <hidden>"},
      {"a path on a host", "copy ada@filer:/x", "copy <hidden>"},
      {"hosts", "rpc 10.1.2.3 a.example.org filer:29500", "rpc <hidden> <hidden> <hidden>"},
      {"the host of the trace", "wait for gpu-17", "wait for <hidden>"},
      {"old releases file annotations as operators", "ada/x", "<hidden>/x", "Operator"},
      {"a kernel with its source", "k<lambda at /src/ada/k.cu:3>", "k<lambda at <hidden>",
       "kernel"},
      {"a kernel with a relative source", "poi_0 (ada/k.py)", "poi_0 (<hidden>)", "kernel"},
      {"a numbered host", "rpc gpu17:29500 train@10.1.2.3", "rpc <hidden> <hidden>"},
      {"a module that looks like a domain", "FSDP::all_gather (model.blocks.0.net)", ""},
      {"labels that look like hosts", "step:1000 Q@K", ""},
      {"phases", "forward/backward", ""},
      {"modules", "Optimizer.step#model/TransformerBlock_3/attn.qkv", ""},
      {"a compiled region", "Torch-Compiled Region: 0/1", ""},
      {"an optimizer", "Optimizer.step#AdamW.step", ""},
      {"a scope of XLA", "jit(step)/jit(main)/transpose(jvp(Unet))/dot_general", ""},
      {"a kernel of XLA", "Unet/mid_3/fusion.12", "", "kernel"},
      {"C++", "void k<(8)/(2), &Half::operator/>(Foo::~Foo)", "", "kernel"}};
  for (const Row& row : rows) {
    MadeUpTrace made;
    made.header = R"("host_name": "gpu-17.lab",)";
    made.event(row.category, row.written, 0, 1);
    EXPECT_EQ(read_in_pieces(made.json(), 99).names.at(1),
              row.shown.empty() ? row.written : row.shown)
        << row.why;
  }
}

TEST(TraceReader, OfAVersionOnlyTheNumberIsKept) {
  MadeUpTrace made = gpu_trace();
  made.header = R"j("cupti_version": 22, "torch_version": "2.6.0a0+cu124", "own_version": "1.2+ada",
      "python_version": "3.12.1 (/home/ada/env)", "code_version": "ada/branch",
      "distributedInfo": {"backend": "cpu:gloo,cuda:nccl", "nccl_version": "/opt/ada"},)j";
  using ::testing::Pair;
  EXPECT_THAT(read_in_pieces(made.json(), 99).versions,
              ElementsAre(Pair("backend", "cpu:gloo,cuda:nccl"), Pair("cupti_version", "22"),
                          Pair("own_version", "1.2"), Pair("python_version", "3.12.1"),
                          Pair("torch_version", "2.6.0a0+cu124")));
}

TEST(TraceReader, TimesKeepTheirNanoseconds) {
  const traces::Trace trace = read_in_pieces(
      R"([{"ph":"X","cat":"kernel","name":"a","tid":"stream 7","ts":"1700000000000000.001","dur":1e3}])",
      100);
  EXPECT_EQ(trace.device.at(0).start, 1'700'000'000'000'000'001);
  EXPECT_EQ(trace.device.at(0).end, 1'700'000'000'001'000'001);
}

TEST(TraceReader, KernelsHaveReadableNames) {
  const std::vector<std::pair<const char*, const char*>> rows{
      {"ampere_sgemm_128x64_nn", "ampere_sgemm_128x64_nn"},
      {"_ZN2ck6device12batched_gemmIDF16bLi4EEEvPT_", "batched_gemm"},
      {"_Z99cut", "_Z99cut"},
      {"void a::(anonymous namespace)::softmax<float, 4>(float*, int)", "softmax"},
      {"void at::elementwise_kernel<8, at::AUnaryFunctor<float, at::MulFunctor<float> > >(int)",
       "elementwise_kernel<MulFunctor>"},
      {"void cutlass::device_kernel<a::GemmKernel>(a::GemmKernel::Params)",
       "device_kernel<GemmKernel>"},
      {"void cutlass::Kernel<cutlass_80_gemm>(cutlass_80_gemm::Params)",
       "Kernel<cutlass_80_gemm>"}};
  for (const auto& [name, label] : rows) EXPECT_EQ(traces::kernel_label(name), label);
}

TEST_F(Why, ADamagedTraceGetsAMessageAndNoSplit) {
  const std::string good = gpu_trace().json();
  const auto with = [&](const std::string& from, const std::string& to) {
    return std::string(good).replace(good.find(from), from.size(), to);
  };
  const std::vector<std::pair<std::string, const char*>> rows{
      {"", "is empty"},
      {"step 1 loss 2\n", "is not a profiler trace"},
      {R"({"traceEvents": []})", "has no operator or kernel"},
      {with(R"("kernel",)", R"("kernel")"), "a comma or a quote is missing"},
      {with(R"("dur")", R"("length")"), "no valid 'ts' or 'dur'"},
      {with(R"("ts": 1)", R"("ts": 999)"), "no valid 'ts' or 'dur'"},
      {with("gemm_a", std::string(6, '\0')), "is zero"},
      {with("},\n{", ", "), "between two events is missing"},
      {good + good, "text after the end"},
      {with("{}", std::string(100, '[')), "nested too deeply"},
      {with("gemm_a", std::string(2 * traces::JsonCursor::kLargestValue, 'a')), "more than 16 MiB"},
      {with(R"("kernel")", R"("mtia_ccp_events")"), "an accelerator that 'why' cannot analyse"}};
  for (const auto& [text, message] : rows)
    EXPECT_THAT(refusal({"why", write("bad.json", text)}), HasSubstr(message));
  EXPECT_THAT(refusal({"why", "absent.json"}), HasSubstr("absent.json"));
}

TEST_F(Why, ItReadsGzipAndRefusesAFolderWithACutFile) {
  for (const char* name : {"job/rank0.json", "job/rank1.json"})
    ASSERT_EQ(execute({"gzip", write(name, gpu_trace().json())}).code, 0);
  EXPECT_EQ(json_of({"why", "job"})["ranks"].list().size(), 2);
  const std::uintmax_t size = fs::file_size(path("job/rank1.json.gz"));
  for (const std::uintmax_t kept : {size - 4, size / 2}) {
    fs::resize_file(path("job/rank1.json.gz"), kept);
    EXPECT_THAT(refusal({"why", "job"}), AllOf(HasSubstr("rank1.json.gz"), HasSubstr("cut short")));
  }
}

}  // namespace
}  // namespace runbench::test
