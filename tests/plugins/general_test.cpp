// The rules of the general parser, each on the smallest log that needs it.
#include <fmt/format.h>

#include <cmath>

#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

/// A figure that is absent must be absent from the result too.
struct Row {
  const char* why;
  const char* log;
  std::optional<double> loss;
  std::optional<double> step_time;
  std::optional<double> throughput;
  std::optional<double> peak_memory;
};

class GeneralLog : public Workspace {
 protected:
  void expect(const std::vector<Row>& rows) {
    for (const Row& row : rows) {
      SCOPED_TRACE(row.why);
      const Value run = parse_log(row.log);
      EXPECT_EQ(run["failure"], Value());
      expect_figure(run, "loss", row.loss);
      expect_figure(run, "step_time", row.step_time);
      expect_figure(run, "throughput", row.throughput);
      expect_figure(run, "peak_memory", row.peak_memory);
    }
  }

  static void expect_figure(const Value& run, const char* name, std::optional<double> expected) {
    const std::optional<double> found = figure(run, name).if_number();
    ASSERT_EQ(found.has_value(), expected.has_value()) << name << ' ' << found.value_or(0);
    EXPECT_NEAR(found.value_or(0), expected.value_or(0), 1e-4 * std::abs(expected.value_or(0)))
        << name;
  }
};

TEST_F(GeneralLog, ReadsEachSyntax) {
  expect({
      {"names with a colon, an equals sign or a space",
       "step: 1 loss=3.5 dt 90ms\nstep: 2 loss=2.5 dt 80ms\n", 2.5, 80},
      {"units without names, and thousands",
       "step 1/9 | loss 3.5 (+nanz)| 90.5 ms | 1,000 tok/s\n"
       "step 2/9 | loss 2.5 (+nanz)| 80.5 ms | 12,500 tok/s\n",
       2.5, 80.5, 12500},
      {"spaces that do not break, and thin ones",
       "step\u00a01 loss:\u00a0\u00a03.5 dt 90\u202fms\nstep\u00a02 loss:\u20092.5 dt 80\u202fms\n",
       2.5, 80},
      {"a meter with a counter's name",
       "[1][10/90] Batch 0.9 (0.9) Loss 3.5\n[1][20/90] Batch 0.8 (0.85) Loss 2.5\n", 2.5, 800},
      {"a time so far that passes a day",
       "step 1 loss 4.5 elapsed 23:59:50\nstep 2 loss 3.5 elapsed 1 day, 0:00:00\n"
       "step 3 loss 2.5 elapsed 1 day, 0:00:10\n",
       2.5, 1e4},
      {"a message about the loss",
       "step 1 loss 2.5\nLoss rose at step=2\nLoss rose at step=3\nLoss rose at step=4\n", 2.5},
      {"a script's own dictionaries, which are not the Trainer's",
       "{'epoch': 1, 'step': 1, 'loss': 3.5, 'samples_per_sec': 10.0}\n"
       "{'epoch': 1, 'step': 2, 'loss': 2.5, 'samples_per_sec': 20.0}\n",
       2.5,
       {},
       20},
      {"a multiplier", "iter 1 loss 3.5 tok/s 1.5k\niter 2 loss 2.5 tok/s 2.5k\n", 2.5, {}, 2500},
      {"tensors",
       "epoch 1 loss tensor(3.5, device='cuda:0')\nepoch 2 loss tensor(2.5, device='cuda:0')\n",
       2.5},
      {"MindSpore's tensors",
       "epoch=1 loss=Tensor(shape=[], dtype=Float32, value= 3.5)\n"
       "epoch=2 loss=Tensor(shape=[], dtype=Float32, value= 2.5) "
       "eval_loss=Tensor(shape=[], dtype=Float32, value= 9.5)\n",
       2.5},
      {"a total and its parts in braces",
       "[it 1] loss {total 3.5, nll 1.5}\n[it 2] loss {total 2.5, nll 0.5}\n"
       "[it 2] val loss {total 9.5, nll 0.5}\n",
       2.5},
      {"a step with no name and no total, while the loss stands still",
       "Epoch: [1][1] Loss 2.5 dt 90ms\nEpoch: [1][2] Loss 2.5 dt 80ms\n", 2.5, 80},
      {"a throughput that was never measured",
       "10:00:00 step 1 loss 3.5 throughput 0.00\n10:00:02 step 2 loss 3.0 throughput 0.00\n"
       "10:00:04 step 3 loss 2.5 throughput 0.00\n",
       2.5, 2000},
      {"nested JSON with quoted numbers",
       R"({"step": 1, "train": {"loss": "3.5"}, "val": {"loss": "9.5"}})"
       "\n"
       R"({"step": 2, "train": {"loss": "2.5"}, "val": {"loss": "8.5"}})"
       "\n",
       2.5},
      {"CSV with gaps", "val_loss,step,train_loss\n,1,3.5\n,2,2.5\n9.5,2,\n", 2.5},
      {"a table whose names have spaces",
       "Epoch  Training Loss  Validation Loss\n1  3.5  9.5\n2  2.5  8.5\n", 2.5},
      {"a bar whose rate turns over",
       "Epoch 0: 33%|#  | 1/3 [00:02<00:04, 2.00s/it, loss=4.5]\r"
       "Epoch 0: 66%|## | 2/3 [00:03<00:01, 1.25s/it, loss=3.5]\r"
       "Epoch 0: 100%|###| 3/3 [00:04<00:00, 4.00it/s, loss=2.5]\n",
       2.5, 750},
      {"a loss in the bar's title",
       "1|1|Loss: 3.5: 50%|# | 1/2 [00:01<00:01, 1.00it/s]\r"
       "1|2|Loss: 2.5: 100%|##| 2/2 [00:02<00:00, 2.00it/s]\n",
       2.5, 500},
      {"Keras, with the epoch on its own line",
       "Epoch 1/2\n8/8 ━━━━ 3s 90ms/step - loss: 3.5 - val_loss: 9.5\n"
       "Epoch 2/2\n8/8 ━━━━ 1s 80ms/step - loss: 2.5 - val_loss: 8.5\n",
       2.5, 80},
      {"a record of several lines",
       "[step=1/9]\n  train/loss=3.5\n  speed/tokens_per_second=10\n  Peak GPU Memory (MB)=2,048\n"
       "[step=2/9]\n  train/loss=2.5\n  speed/tokens_per_second=20\n"
       "[eval_step=1/1]\n  loss=9.5\n",
       2.5,
       {},
       20,
       2},
      {"counters without names",
       "[1,   200] loss: 3.5\n[1,   400] loss: 3.0\n[2,   200] loss: 2.5\n", 2.5},
      {"a fraction with a counter's name",
       "step: 1 loss: 3.5 iter: 0.71\nstep: 2 loss: 2.5 iter: 0.72\n", 2.5},
      {"no counter at all", "loss: 4.5\nloss: 3.5\nloss: 2.5\n", 2.5},
      {"another word for the loss", "Batch 1 | Cost: 3.5\nBatch 2 | Cost: 2.5\n", 2.5},
      {"the loss's name before the counter",
       "Mean loss at step 10: 3.5\nMean loss at step 20: 2.5\nTest loss at step 20: 9.5\n", 2.5},
      {"a time for each sample",
       "Epoch 1/1\n600/600 [===] - 1s 500us/sample - loss: 2.5\n",
       2.5,
       {},
       2000},
      {"a rounded counter",
       "step:900 loss:4.5\nstep:950 loss:4.0\nstep:1K loss:3.5\nstep:1K loss:3.0\nstep:1K "
       "loss:2.5\n",
       2.5},
      {"only a rounded counter", "step:31K loss:2.5\n", 2.5},
      {"a word before the unit",
       "step 1 loss 3.5; 10 src tok/s;\nstep 2 loss 2.5; 20 src tok/s;\n",
       2.5,
       {},
       20},
      {"a time that grows with the clock is the time so far",
       "10:00:00 step 50 loss 3.5 9000 sec\n10:01:40 step 100 loss 3.0 9100 sec\n"
       "10:03:20 step 150 loss 2.5 9200 sec\n",
       2.5, 2000},
      {"samples with no loss", "step 1: 10 samples/s\nstep 2: 20 samples/s\n", {}, {}, 20},
      {"tokens and a learning rate with no loss",
       "step 1 lr 0.1 tok/s 10\nstep 2 lr 0.1 tok/s 20\n",
       {},
       {},
       20},
      {"a time with no loss", "epoch 1 step 1 time 90ms\nepoch 1 step 2 time 80ms\n", {}, 80},
      {"a training speed with no loss or step",
       "train: 10 tokens/s\ntrain: 20 tokens/s\ntrain: 20 tokens/s\n",
       {},
       {},
       20},
      {"a table with no counter", "total loss\tcls loss\n4.5\t1.5\n3.5\t1.5\n2.5\t1.5\n", 2.5},
      {"a total in a list of losses, beside a height that is no time in hours",
       "step 1 [Losses: w 1.5, h 2.0, total 3.5]\nstep 2 [Losses: w 1.5, h 1.0, total 2.5]\n", 2.5},
      {"values after `is`",
       "step is 1, loss is 3.5, dt is 90ms\nstep is 2, loss is 2.5, dt is 80ms\n", 2.5, 80},
      {"`nan` as a name",
       "step 1 loss 3.5\ncheck loss: nan=False\nstep 2 loss 2.5\ncheck loss: nan=False\n", 2.5},
      {"a counter that is called `Train`",
       "10:00:00 Train 10: loss 3.5\n10:00:02 Train 20: loss 2.5\n", 2.5, 200},
      {"a fraction after a counter's name, above the loss",
       "mean for one step: 0.25\nloss: 4.5\nmean for one step: 0.25\nloss: 3.5\nmean for one step: "
       "0.25\nloss: 2.5\n",
       2.5},
      {"values in braces", "step: {1/9}, loss: {3.5}\nstep: {2/9}, loss: {2.5}\n", 2.5},
      {"MMEngine with one record in each epoch",
       "Epoch(train) [1][50/60] time: 0.9 data_time: 0.1 loss: 3.5\n"
       "Epoch(train) [2][50/60] time: 0.5 data_time: 0.1 loss: 2.5\n",
       2.5, 500},
      {"a table whose rows begin with an index that has no name",
       "loss: 4.5\nloss: 3.5\nloss: 2.5\n   Training Loss  Accuracy\n1  4.5  0.1\n2  3.5  0.2\n3  "
       "2.5  0.3\n",
       2.5},
      {"a header with a number in a name", "epoch,loss,mAP50-95\n1,3.5,0.1\n2,2.5,0.2\n", 2.5},
      {"a wide header long before its rows",
       "Epoch  loss  acc  size  lr\na\nb\nc\nd\n1  3.5  0.1  64  0.1\n2  2.5  0.2  64  0.1\n", 2.5},
      {"an error that names training",
       "[0]\ttrain-rmse:4.5\teval-rmse:9.5\n[1]\ttrain-rmse:3.5\teval-rmse:9.5\n"
       "[2]\ttrain-rmse:2.5\teval-rmse:9.5\n",
       2.5},
      {"a training and a validation loss under one name",
       "epoch 1 loss (train/val): 3.5/9.5\nepoch 2 loss (train/val): 2.5/8.5\n", 2.5},
      {"a record after a bar that has no total",
       "Validation: | | 0/? [00:00<?, ?it/s]Epoch 1: loss 3.5\n"
       "Validation: | | 0/? [00:00<?, ?it/s]Epoch 2: loss 2.5\n",
       2.5},
      {"a bar with no title and no loss, among epochs",
       "epoch 1\n100%|#| 9/9 [00:09<00:00, 1.00it/s]\nepoch 2\n100%|#| 9/9 [00:02<00:00, "
       "4.00it/s]\n",
       {},
       250},
      {"a bar with a learning rate and no loss",
       "50%|#| 1/2 [00:01<00:01, 1.00it/s, lr=0.1]\r100%|#| 2/2 [00:01<00:00, 4.00it/s, lr=0.1]\n",
       {},
       250},
      {"a speed with no loss", "Iter #1: 10.0 img/sec\nIter #2: 20.0 img/sec\n", {}, {}, 20},
  });
}

TEST_F(GeneralLog, TellsTrainingFromEvaluation) {
  expect({
      {"a label before the same fields",
       "step 1 loss 3.5\nstep 2 loss 2.5\n[val] step 3 loss 9.5\n", 2.5},
      {"a label in the name of the first value",
       "Epoch 1 Train acc: 0.5 | loss: 3.5\nEpoch 1 Valid acc: 0.4 | loss: 9.5\n"
       "Epoch 2 Train acc: 0.6 | loss: 2.5\nEpoch 2 Valid acc: 0.5 | loss: 8.5\n",
       2.5},
      {"a label in the name of a later value belongs to that value",
       "Epoch 1 train=0.5 val=0.4 loss=3.5\nEpoch 2 train=0.6 val=0.5 loss=2.5\n", 2.5},
      {"only the training records have a label that the parser knows",
       "[Train] Epoch 1 loss 3.5\n[Unseen] Epoch 1 loss 9.5\n[Train] Epoch 2 loss 2.5\n[Unseen] "
       "Epoch 2 loss 8.5\n",
       2.5},
      {"a shorter bar whose count comes last",
       "Epoch: 1\n [==>.] Step: 90ms | Loss: 3.5 8/9\n [===>] Step: 80ms | Loss: 2.5 9/9\n"
       " [=>..] Step: 9ms | Loss: 9.5 1/2\n [===>] Step: 9ms | Loss: 8.5 2/2\n",
       2.5, 80},
      {"a speed with no label after each evaluation",
       "step 1 loss 4.5\nstep 2 loss 4.0\nstep 3 loss 3.5\nval acc 0.5\n90 samples/s\n"
       "step 4 loss 3.0\nstep 5 loss 2.7\nstep 6 loss 2.5\nval acc 0.6\n90 samples/s, best_epoch: "
       "1\n",
       2.5},
      {"other work that mentions training",
       "Reading training data: 50%|# | 1/2 [00:01<00:01, 1.00it/s]\r"
       "Reading training data: 100%|##| 2/2 [00:02<00:00, 1.00it/s]\n"
       "Epoch 1 loss 3.5\ntokenized at 900 tokens/s\nEpoch 2 loss 2.5\ntokenized at 900 tokens/s\n",
       2.5},
      {"a second record of each epoch, with another title",
       "Epoch 1 loss 3.5\n[CV] Epoch 1 loss 9.5\nEpoch 2 loss 2.5\n[CV] Epoch 2 loss 8.5\n", 2.5},
      {"a second record of each epoch, after a message that announces it",
       "Epoch 1 loss 3.5\nEvaluating on the validation set...\nacc 0.5\nEpoch 1 loss 9.5\n"
       "Epoch 2 loss 2.5\nEvaluating on the validation set...\nacc 0.6\nEpoch 2 loss 8.5\n",
       2.5},
      {"a record after the result of such an evaluation",
       "Epoch 1 loss 3.5\nEvaluating...\nval acc 0.5\nEpoch 1 loss 2.5\n", 2.5},
      {"a label in Chinese",
       "Epoch 1 验证 loss 9.5 训练 loss 3.5\nEpoch 2 验证 loss 8.5 训练 loss 2.5\n", 2.5},
      {"a bar with no title after only one of the epochs",
       "Epoch 1 loss 5.5\nEpoch 2 loss 4.5\nEpoch 3 loss 3.5\nEpoch 4 loss 2.5\n100%|##| 9/9 "
       "[00:01<00:00, 9.00it/s]\n",
       2.5},
      {"a copy of each record that has a label and no speed",
       "step 1 loss 3.5 tps 10\nstep 1 train: {loss: 3.5}\nstep 2 loss 2.5 tps 20\nstep 2 train: "
       "{loss: 2.5}\n",
       2.5,
       {},
       20},
      {"a download between two epochs",
       "Epoch 1 loss 3.5\n100%|##| 5.0M/5.0M [00:05<00:00, 1.0MB/s]\nEpoch 2 loss 2.5\n", 2.5},
      {"a key that names the split after the loss",
       "step=1 loss=3.5 split=train\nstep=2 loss=2.5 split=train\nstep=3 loss=9.5 split=val\n",
       2.5},
      {"a label after the values",
       "epoch 1 loss 3.5\nepoch 1 loss 9.5 [val]\nepoch 2 loss 2.5\nepoch 2 loss 8.5 [val]\n", 2.5},
      {"a last label that belongs to the last value only",
       "epoch 1 loss 3.5 (train) 9.5 (val)\nepoch 2 loss 2.5 (train) 8.5 (val)\n", 2.5},
      {"a title on the line before",
       "Epoch 1\nloss: 3.5\nValidating...\nloss: 9.5\nEpoch 2\nloss: 2.5\nTest:\n  loss: 8.5\n",
       2.5},
      {"a title after which training goes on",
       "Evaluating...\nstep 1 loss 3.5\nEvaluating...\nstep 2 loss 2.5\n", 2.5},
      {"many steps below a title",
       "loss: 4.5\nloss: 3.5\nloss: 2.5\nEvaluation:\nstep 1 loss 9.5\nstep 2 loss 9.5\n"
       "step 3 loss 9.5\n",
       2.5},
      {"a loss with no label after each epoch's own line",
       "Epoch 1 loss 3.5\n * Acc 70.1 loss 9.5\nEpoch 2 loss 2.5\n * Acc 71.1 loss 8.5\n", 2.5},
      {"a path that only looks like a label",
       "[runs/test.py:7] step 1 loss 3.5\n[runs/test.py:7] step 2 loss 2.5\n", 2.5},
      {"the speed of an evaluation",
       "step 1 loss 3.5 time 90ms\nstep 2 loss 2.5 time 80ms\nstep 2 val_loss 9.5 time 5ms\n", 2.5,
       80},
      {"a shorter bar with no label",
       "Epoch 0: 100%|#| 90/90 [00:09<00:00, 5.00it/s, loss=3.5]\n"
       "Epoch 0: 100%|#| 10/10 [00:01<00:00, 50.00it/s, loss=9.5]\n"
       "Epoch 1: 100%|#| 90/90 [00:09<00:00, 10.00it/s, loss=2.5]\n"
       "Epoch 1: 100%|#| 10/10 [00:01<00:00, 50.00it/s, loss=8.5]\n",
       2.5, 100},
      {"Keras's evaluate() after fit(), with as many batches and with more",
       "Epoch 1/1\n8/8 [===] - 1s 80ms/step - loss: 2.5\n8/8 [===] - 1s 9ms/step - loss: 8.5\n"
       "32/32 [===] - 1s 9ms/step - loss: 9.5\n",
       2.5, 80},
      {"a second fit() with fewer batches",
       "Epoch 1/2\n8/8 [===] - 1s 9ms/step - loss: 9.5\n"
       "Epoch 2/2\n8/8 [===] - 1s 9ms/step - loss: 8.5\n"
       "Epoch 1/2\n4/4 [===] - 1s 90ms/step - loss: 3.5\n"
       "Epoch 2/2\n4/4 [===] - 1s 80ms/step - loss: 2.5\n",
       2.5, 80},
      {"a second fit() whose bar is redrawn",
       "Epoch 0: 100%|#| 8/8 [00:01<00:00, 50.00it/s, loss=9.5]\n"
       "Epoch 2: 100%|#| 8/8 [00:01<00:00, 50.00it/s, loss=8.5]\n"
       "Epoch 2: 100%|#| 8/8 [00:01<00:00, 50.00it/s, loss=8.5]\n"
       "Epoch 0: 100%|#| 8/8 [00:01<00:00, 10.00it/s, loss=3.5]\n"
       "Epoch 1: 100%|#| 8/8 [00:01<00:00, 10.00it/s, loss=2.5]\n",
       2.5, 100},
      {"a second pass within an epoch",
       "epoch 1 batch 1 loss 3.5\nepoch 1 batch 2 loss 2.5\n"
       "epoch 1 batch 1 loss 9.5\nepoch 1 batch 2 loss 9.4\nepoch 1 batch 3 loss 9.3\n",
       2.5},
      {"further passes, below an epoch's number that is out of date",
       "Epoch 1\nstep 1/20 loss 5.5\nstep 20/20 loss 5.0\nstep 1/20 loss 4.5\nstep 20/20 loss 4.0\n"
       "step 1/20 loss 3.5\nstep 20/20 loss 2.5\n",
       2.5},
      {"a summary that comes before the first step",
       "step 0: train loss 9.5, val loss 9.6\niter 0: loss 3.5, time 90ms\n"
       "iter 1: loss 2.5, time 80ms\nstep 2: train loss 8.5, val loss 8.6\n",
       2.5, 80},
      {"summaries that are more frequent than the steps",
       "step 0: train loss 9.5, val loss 9.6\niter 0: loss 3.5, time 90ms\n"
       "step 2: train loss 9.5, val loss 9.6\nstep 4: train loss 8.5, val loss 8.6\n"
       "iter 5: loss 2.5, time 80ms\nstep 6: train loss 7.5, val loss 7.6\n",
       2.5, 80},
      {"bars of other work",
       "Map: 50%|# | 1/2 [00:01<00:01, 1.00it/s]\nstep 1 loss 3.5\n"
       "100%|##| 7/7 [00:01<00:00, 7.00it/s]\nstep 2 loss 2.5\n",
       2.5},
      {"two bars an epoch that cannot be told apart",
       "100%|#| 7/7 [00:07<00:00, 1.00it/s]\n100%|#| 7/7 [00:01<00:00, 7.00it/s]epoch 1 loss 3.5\n"
       "100%|#| 7/7 [00:07<00:00, 1.00it/s]\n100%|#| 7/7 [00:01<00:00, 7.00it/s]epoch 2 loss 2.5\n",
       2.5},
      {"a chart whose axes look like a table's header",
       "iter=1 loss=3.5\niter=2 loss=2.5\nloss   iter\nsaved\nin a\nfile\n-0.5 0.5\n", 2.5},
  });
}

TEST_F(GeneralLog, PrefersTheValueOfTheStep) {
  expect({
      {"a mean in parentheses",
       "Epoch: [0][1/9] Time 0.9 (0.9) Loss 3.5 (3.5)\nEpoch: [0][2/9] Time 0.1 (0.5) Loss 2.5 "
       "(3.0)\n",
       2.5, 100},
      {"a mean with a name",
       "step=1 avg_loss=3.5 loss=3.5 RunningAvgSamplesPerSec=10 CurrSamplesPerSec=10\n"
       "step=2 avg_loss=3.0 loss=2.5 RunningAvgSamplesPerSec=15 CurrSamplesPerSec=20\n",
       2.5,
       {},
       20},
      {"the total among parts and scales",
       "iter 1 loss_scale 8.0 loss_cls 1.5 total_loss 3.5\niter 2 loss_scale 8.0 loss_cls 1.0 "
       "total_loss 2.5\n",
       2.5},
      {"a total whose name does not say loss",
       "step 1 cls_loss 2.0 box_loss 1.5 total 3.5\nstep 2 cls_loss 1.0 box_loss 1.5 total 2.5\n",
       2.5},
      {"the main loss among regularisers",
       "step 1 aux_loss 0.1 ce_loss 3.5 z_loss 0.2\nstep 2 aux_loss 0.1 ce_loss 2.5 z_loss 0.2\n",
       2.5},
      {"a loss that balances experts is a regulariser",
       "step 1 | ce-loss 3.5 | load-balance-loss 0.1\nstep 2 | ce-loss 2.5 | load-balance-loss "
       "0.1\n",
       2.5},
      {"a whole loss before the counter of its record, and a part after it",
       "| loss | 4.5 |\n| n_updates | 1 |\n| value_loss | 9.5 |\n"
       "| loss | 3.5 |\n| n_updates | 2 |\n| value_loss | 9.5 |\n"
       "| loss | 2.5 |\n| n_updates | 3 |\n| value_loss | 9.5 |\n",
       2.5},
      {"the first of two ranks, in either order",
       "[RANK 1] step 1 loss 3.5\n[RANK 0] step 1 loss 3.6\n[RANK 0] step 2 loss 2.5\n[RANK 1] "
       "step 2 loss 2.6\n",
       2.5},
      {"a rank whose output comes late",
       "[rank 0] step 1 loss 3.5\n[rank 0] step 2 loss 2.5\n[rank 1] step 1 loss 3.6\n", 2.5},
      {"a bar that is drawn again with a newer loss",
       "0%| | 0/2 [00:00<?, ?it/s, loss=nan]\r50%|#| 1/2 [00:01<00:01, 1.00it/s, loss=4.5]\r"
       "100%|#| 2/2 [00:02<00:00, 1.00it/s, loss=3.5]\r100%|#| 2/2 [00:02<00:00, 1.00it/s, "
       "loss=2.5]\n",
       2.5, 1000},
      {"a bar that runs past its total",
       "Epoch 1: 50%|#| 1/2 [00:01<00:01, 1.00it/s, loss=4.5]\r"
       "Epoch 1: 100%|#| 2/2 [00:02<00:00, 1.00it/s, loss=3.5]\r"
       "Epoch 1: 3it [00:03, 1.00it/s, loss=2.5]\n",
       2.5, 1000},
      {"used memory, not the device's",
       "GPU memory: 80 GB\nstep 1 loss 3.5 mem 512M\nstep 2 loss 2.5 mem 1024M free memory 70 GB\n",
       2.5,
       {},
       {},
       1},
  });
}

TEST_F(GeneralLog, FindsTheTimeOfAStep) {
  expect({
      {"timestamps across midnight, after those of a container",
       "2026-01-05T09:00:00Z 03/01 23:59:59,500 step 10 loss 3.5 eta 0:10:00\n"
       "2026-01-05T09:00:00Z 03/02 00:00:01,500 step 20 loss 2.5 eta 0:09:00\n",
       2.5, 200},
      {"a time that only grows",
       "step 1 loss 4.5 time 2.0s\nstep 2 loss 3.5 time 4.0s\nstep 3 loss 2.5 time 6.0s\n", 2.5,
       2000},
      {"Keras's time for a whole epoch",
       "Epoch 1/2\n100/100 - 44s - loss: 3.5\nEpoch 2/2\n100/100 - 26s - loss: 2.5\n", 2.5, 260},
      {"a time at each epoch's end, which may cover one step or all",
       "epoch 1 step 50/50 loss 3.5 time 9.5s\nepoch 2 step 50/50 loss 2.5 time 9.0s\n", 2.5},
      {"elapsed time on a line of its own",
       "epoch 1 batch 5/10 loss 4.5\nepoch 1 batch 10/10 loss 4.0\nTime elapsed: 0.10 min\n"
       "epoch 2 batch 5/10 loss 3.5\nepoch 2 batch 10/10 loss 2.5\nTime elapsed: 0.20 min\n",
       2.5, 600},
      {"such a line whose time hardly grows, so that it may be each epoch's own",
       "epoch 1 batch 5/10 loss 4.5\nepoch 1 batch 10/10 loss 4.0\nTime elapsed: 6.0 s\n"
       "epoch 2 batch 5/10 loss 3.5\nepoch 2 batch 10/10 loss 2.5\nTime elapsed: 6.1 s\n",
       2.5},
      {"a counter that comes to be rounded",
       "12:00:00 step:600 loss:4.5\n12:01:40 step:800 loss:4.0\n12:03:20 step:1K loss:3.5\n"
       "12:05:00 step:1K loss:3.0\n12:06:40 step:1K loss:2.5\n",
       2.5, 500},
      {"a counter that is always rounded",
       "12:00:00 step:9K loss:4.5\n12:01:40 step:9K loss:3.5\n12:03:20 step:9K loss:2.5\n", 2.5},
      {"a logger's line number after a function whose name is a counter's",
       "12:00:00 | INFO | core.trainer:after_iter:246 - iter: 10/40, loss: 3.5\n"
       "12:00:02 | INFO | core.trainer:after_iter:246 - iter: 20/40, loss: 2.5\n",
       2.5, 200},
      {"iterations that count epochs",
       "12:00:00 iteration 1 step 10/20 loss 4.5\n12:00:02 iteration 1 step 20/20 loss 3.5\n"
       "12:00:04 iteration 2 step 10/20 loss 2.5\n",
       2.5, 200},
      {"a time that is named after the epoch, on the line of a step",
       "step 20 loss 3.5 epoch time 900 ms\nstep 40 loss 2.5 epoch time 800 ms\n", 2.5},
      {"elapsed time in two units",
       "step 1 loss 3.5 elapsed 0m 58s\nstep 2 loss 2.5 elapsed 1m 1s\n", 2.5, 3000},
      {"a time that the clock shows to cover ten steps",
       "12:00:05 step 10 loss 4.5 time 5.0s\n12:00:10 step 20 loss 3.5 time 5.0s\n"
       "12:00:15 step 30 loss 2.5 time 5.0s\n",
       2.5, 500},
      {"a time without a unit that the clock shows to be in milliseconds",
       "12:00:01 step 10 loss 3.5 step_time 100.0\n12:00:02 step 20 loss 2.5 step_time 100.0\n",
       2.5, 100},
      {"a count that is filed under throughput",
       "step 1 loss 3.5 throughput/total_tokens 100\nstep 2 loss 2.5 throughput/total_tokens 200\n",
       2.5},
      {"an elapsed time that does not grow",
       "step 10 loss 4.5 elapsed 9.0s\nstep 20 loss 3.5 elapsed 5.0s\nstep 30 loss 2.5 elapsed "
       "5.0s\n",
       2.5, 500},
      {"a named speed beside a time of unknown scope",
       "loss = 4.5, step = 0\nsteps/sec: 100\nloss = 3.5, step = 50 (0.5 sec)\nsteps/sec: "
       "100\nloss = 2.5, step = 100 (0.5 sec)\n",
       2.5, 10},
      {"a time of ten steps, as the first record of one step shows",
       "step 0 loss 4.5 time 0.9s\nstep 10 loss 3.5 time 5.0s\nstep 20 loss 2.5 time 5.0s\n", 2.5,
       500},
      {"a time in milliseconds at every tenth step",
       "iter 10: loss 3.5, time 90ms\niter 20: loss 2.5, time 80ms\n", 2.5, 80},
      {"a meter's time at every tenth step, with its mean",
       "step 10 Time 2.5 (2.5) Loss 3.5\nstep 20 Time 2.0 (2.2) Loss 2.5\n", 2.5, 2000},
      {"a meter's time beside the wait for data",
       "step 10 loss: 3.5 time: 2.5 data: 0.1\nstep 20 loss: 2.5 time: 2.0 data: 0.1\n", 2.5, 2000},
      {"times of other work before and after the steps",
       "Took: 9.5 seconds to set up\nstep 1 loss 3.5\nstep 2 loss 2.5\nTook: 7.5 seconds to save\n",
       2.5},
      {"parts of a step",
       "step 1 loss 3.5 data_time 0.1 fwd_time 0.2\nstep 2 loss 2.5 data_time 0.1 fwd_time 0.2\n",
       2.5},
      {"the mean of another time, in parentheses",
       "step 1 loss 3.5 Data 0.01s(0.02s)\nstep 2 loss 2.5 Data 0.01s(0.02s)\n", 2.5},
      {"a meter's total of one step",
       "step 10 DataTime 0.1 TotalTime 0.5 loss 3.5\nstep 20 DataTime 0.1 TotalTime 0.5 loss 3.0\n"
       "step 30 DataTime 0.1 TotalTime 0.5 loss 2.5\n",
       2.5, 500},
      {"a forecast's time step",
       "step 1 loss 3.5\nTime step 3: MAE 1.5\nstep 2 loss 2.5\nTime step 3: MAE 1.5\n", 2.5},
      {"a bar that is drawn many times for each loss, and is slow after each",
       "Train: 1/9 [00:09<00:09, 9.00s/it]\nstep 1 loss 3.5\nTrain: 2/9 [00:09<00:09, 9.00s/it]\n"
       "Train: 3/9 [00:09<00:09, 2.00s/it]\nTrain: 4/9 [00:09<00:09, 2.00s/it]\nstep 4 loss 2.5\n",
       2.5, 2000},
      {"the first bar comes before the first loss, so the second is no start-up",
       "100%|##| 9/9 [00:09<00:00, 9.00s/it]\nepoch 1 loss 4.5\n100%|##| 9/9 [00:09<00:00, "
       "1.00s/it]\nepoch 2 loss 3.5\n"
       "100%|##| 9/9 [00:09<00:00, 3.00s/it]\nepoch 3 loss 2.5\n",
       2.5, 2000},
      {"the training bar has a loss too, and the evaluation's has none",
       "100%|##| 9/9 [00:09<00:00, 2.00s/it, loss=3.5]\n100%|##| 2/2 [00:01<00:00, "
       "9.00it/s]\nepoch 1 train loss 3.5\n"
       "100%|##| 9/9 [00:09<00:00, 2.00s/it, loss=2.5]\n100%|##| 2/2 [00:01<00:00, "
       "9.00it/s]\nepoch 2 train loss 2.5\n",
       2.5, 2000},
      {"a name with a count of steps",
       "step 100 loss 3.5 sec/100iters: 9.5\nstep 200 loss 2.5 time/100 steps 9.5s\n", 2.5},
      {"milliseconds since 1970",
       "step 1 loss 4.5 time 1700000000000\nstep 2 loss 3.5 time 1700000000500\n"
       "step 3 loss 2.5 time 1700000001000\n",
       2.5, 500},
      {"a speed on its own line",
       "step 1 loss 4.5\n90 samples/s\nstep 2 loss 3.5\n100 samples/s\nstep 3 loss 2.5\n100 "
       "samples/s\n",
       2.5,
       {},
       100},
      {"a training bar with the loss after it",
       "Train: 50%|# | 1/2 [00:01<00:01, 1.00it/s]\rTrain: 100%|##| 2/2 [00:01<00:00, "
       "4.00it/s]\nepoch 1 loss 2.5\n",
       2.5, 250},
  });
}

/// Returns three epochs of two steps each, with the line after each epoch.
std::string epochs_followed_by(const std::string& line) {
  std::string log;
  for (int epoch = 1; epoch <= 3; ++epoch) {
    log += fmt::format("epoch {0}/3 step 10/20 loss 3.5\nepoch {0}/3 step 20/20 loss 2.5\n", epoch);
    log += fmt::format(fmt::runtime(line), epoch) + '\n';
  }
  return log;
}

TEST_F(GeneralLog, FindsTheTimeOfAnEpoch) {
  const std::vector<std::pair<const char*, std::optional<double>>> rows{
      {"Epoch time: 30.0s", 30},
      {"Epoch {} took 0.5 min", 30},
      {"Time taken for 1 epoch 30.0 sec", 30},
      {"Epoch {} finished, avg_loss=2.9, time=30.0s", 30},
      {"train time: 30.0 s", 30},
      {"Saved the checkpoint of epoch {} in 30.0 s", {}},
      {"Validation of epoch {} took 30.0 s", {}},
      {"Took 30.0 s", {}},
  };
  for (const auto& [line, seconds] : rows) {
    SCOPED_TRACE(line);
    const Value run = parse_log(epochs_followed_by(line));
    expect_figure(run, "epoch_time", seconds);
    expect_figure(run, "step_time", std::nullopt);
  }
}

TEST_F(GeneralLog, MindSporesTimesAreInMilliseconds) {
  const Value run =
      parse_log("epoch: 1 step 10, loss is 2.5\nEpoch time: 1500.5, per step time: 150.05\n");
  expect_figure(run, "epoch_time", 1.5005);
}

TEST_F(GeneralLog, SlowerEpochsAreARegression) {
  write("a.log", epochs_followed_by("Epoch time: 30.0s"));
  write("b.log", epochs_followed_by("Epoch time: 60.0s"));
  EXPECT_EQ(json_of({"compare", "a.log", "a.log"})["verdict"], "pass");
  EXPECT_EQ(json_of({"compare", "a.log", "b.log"}, 1)["verdict"], "regression");
}

TEST_F(GeneralLog, TheTimeOfAnEpochRanksAndGatesLaunches) {
  write("60", epochs_followed_by("Epoch time: 60.0s"));
  write("30", epochs_followed_by("Epoch time: 30.0s"));
  write("suite.yaml", "plugin: command\narguments: [cat, '{log}']\nmatrix: {log: [60, 30]}\n");
  EXPECT_THAT(runbench({"run", "suite.yaml"}).out,
              AllOf(HasSubstr("ranked by epoch_time"), HasSubstr("Best: log=30")));
  runbench({"run", "--out", "fast", "--", "cat", "30"});
  runbench({"run", "--out", "again", "--", "cat", "30"});
  runbench({"run", "--out", "slow", "--", "cat", "60"});
  EXPECT_THAT(runbench({"compare", "fast", "again"}).out,
              AllOf(HasSubstr("PASS"), Not(HasSubstr("wall_time (margin"))));
  EXPECT_EQ(json_of({"compare", "fast", "slow"}, 1)["verdict"], "regression");
}

TEST_F(GeneralLog, KnowsHowTheRunEnded) {
  const std::string bar = "Epoch {}: 50%|#| {}/2 [00:01<00:01, 1.00it/s, loss=2.5]\n";
  const auto drawn = [&](const char* epoch, int count) {
    return fmt::format(fmt::runtime(bar), epoch, count);
  };
  const std::string caught =
      "Traceback (most recent call last):\n  File \"a.py\", line 8, in main\nValueError: bad\n";
  const std::vector<std::pair<std::string, const char*>> rows{
      {"step 1/9 loss 3.5\nstep 2/9 loss 2.5\n" + caught + "Training finished\n", "exit"},
      {"step 1/2 loss 3.5\nstep 2/2 loss 2.5\n" + caught + "Training finished\n", "ok"},
      {"step 1/9 loss 3.5\n" + caught + "step 2/9 loss 2.5\nTraining finished\n", "ok"},
      {drawn("1", 1) + drawn("1", 2), "ok"},
      {drawn("1", 1) + drawn("1", 2) + drawn("2", 1), "incomplete"},
      {drawn("1/2", 1) + drawn("1/2", 2), "incomplete"},
      {drawn("1/2", 2) + drawn("2/2", 2), "ok"},
      {"step 0/25 loss 3.5\nstep 10/25 loss 3.0\nstep 20/25 loss 2.5\n", "ok"},
      {"step 0/25 loss 3.5\nstep 10/25 loss 3.0\n", "incomplete"},
      {"step 1 loss 3.5\nstep 2 loss 2.5\n", "incomplete"},
      {"step 1 loss 3.5\nstep 2 loss 2.5\nTraining finished.\n", "ok"},
      {"step 1 loss 3.5\nFinished training epoch\nstep 2 loss 2.5\n", "incomplete"},
      {"step 1 loss 3.5\nstep 2 loss nan\n", "diverged"},
      {"step 1 loss 3.5\nstep 2 loss 2.5\nstep 2 loss -inf\n", "diverged"},
      {"step 1 g_loss 3.5 d_loss 1.5\nstep 2 g_loss 2.5 d_loss nan\n", "diverged"},
      {"step 1/2 loss 3.5 dt nanms\nstep 2/2 loss 2.5 dt 9.0ms best_loss inf\n", "ok"},
      {"step 1 loss 3.5\nstep 2 loss: null\nstep 3 loss: null\n", "diverged"},
      {"d2.engine INFO: go\nRuntimeError: CUDA out of memory.\nd2.engine INFO: Total training "
       "time: 0:00:07\n",
       "oom"},
      {"Traceback (most recent call last):\n  File \"train.py\", line 3, in <module>\n"
       "KeyError: 'lr'\n",
       "exit"},
      {"step 1 g_loss 3.5 d_loss 1.5\nstep 2 g_loss 2.5 d_loss 0.5\n"
       "RuntimeError: CUDA out of memory. Tried to allocate 2 GiB\n",
       "oom"},
      {"loading\nRuntimeError: CUDA out of memory. Tried to allocate 2 GiB\n", "oom"},
  };
  for (const auto& [log, expected] : rows) EXPECT_EQ(ending(parse_log(log)), expected) << log;
}

TEST_F(GeneralLog, OnlyTheLastLaunchCounts) {
  const std::string start = "a\nb\nc\nd\ne\nf\n";
  const Value run =
      parse_log(start + "step 1 loss 4.5 dt 9ms\nstep 2 loss 4.0 dt 9ms\nstep 3 loss 3.9 dt 9ms\n" +
                start + "step 1 loss 3.5 dt 9ms\nstep 2 loss 2.5 dt 5ms\n");
  EXPECT_EQ(run["steps"].integer(), 2);
  EXPECT_EQ(figure(run, "step_time").number(), 5);
}

TEST_F(GeneralLog, FindsLaunchesThatLookLikeAnEvaluation) {
  expect({
      {"another total, and epochs that pass without the earlier records",
       "epoch 1 iter 1/90 loss 9.5\nepoch 1 iter 2/90 loss 8.5\nepoch 1 iter 3/90 loss 7.5\n"
       "epoch 1 iter 1/40 loss 3.5\nepoch 2 iter 2/40 loss 2.5\n",
       2.5},
      {"the loss goes back to where it began",
       "step 1 loss 9.5 dt 9ms\nstep 2 loss 3.5 dt 9ms\nstep 3 loss 1.5 dt 9ms\n"
       "step 1 loss 9.4 dt 9ms\nstep 2 loss 2.5 dt 5ms\n",
       2.5, 5},
      {"the loss goes on from where it was, so this is the next epoch",
       "step 1 loss 9.5 dt 9ms\nstep 2 loss 3.5 dt 9ms\nstep 3 loss 1.5 dt 9ms\n"
       "step 1 loss 1.4 dt 9ms\nstep 2 loss 2.5 dt 5ms\n",
       2.5, 9},
      {"an epoch in the name of a file does not make the next launch the next epoch",
       "step 1 loss 9.5 dt 9ms\nstep 2 loss 8.5 dt 9ms\nstep 3 loss 7.5 dt 9ms\nSaved "
       "epoch1.pt\na\nb\nc\nd\ne\nf\n"
       "step 1 loss 3.5 dt 9ms\nstep 2 loss 2.5 dt 5ms\n",
       2.5, 5},
      {"a launch that resumes from an earlier step",
       "step 100 loss 9.5\nstep 200 loss 8.5\nstep 900 loss 7.5\nstep 300 loss 3.5\nstep 400 loss "
       "2.5\n",
       2.5},
      {"a launch that resumes with another total",
       "iter 70/900 lr 0.1 loss 9.5\niter 80/900 lr 0.1 loss 8.5\niter 90/900 lr 0.1 loss 7.5\n"
       "iter 90/400 lr 0.1 loss 4.5\niter 100/400 lr 0.1 loss 3.5\niter 110/400 lr 0.1 loss 2.5\n",
       2.5},
      {"a later launch has other records, after the log's first message",
       "device: cuda\niter 1 loss 9.5\niter 2 loss 8.5\niter 3 loss 7.5\niter 4 loss 6.5\n"
       "device: cuda\nstep 1 loss 4.5\nstep 2 loss 3.5\nstep 3 loss 2.5\n",
       2.5},
      {"a later model has other records",
       "epoch 1 tr_loss 9.5\nepoch 2 tr_loss 8.5\nepoch 3 tr_loss 7.5\na\nb\nc\nd\ne\nf\n"
       "epoch 1 loss 4.5\nepoch 2 loss 3.5\nepoch 3 loss 2.5\n",
       2.5},
      {"a validation comes first",
       "step:1/90 train_loss:9.5 train_time:500ms step_avg:500ms\n"
       "step:2/90 train_loss:8.5 train_time:1000ms step_avg:500ms\n"
       "step:3/90 train_loss:7.5 train_time:1500ms step_avg:500ms\na\nb\nc\nd\ne\nf\n"
       "step:0/90 val_loss:9.5 train_time:0ms step_avg:nanms\n"
       "step:1/90 train_loss:3.5 train_time:90ms step_avg:90ms\n"
       "step:2/90 train_loss:2.5 train_time:160ms step_avg:80ms\n",
       2.5, 80},
  });
}

TEST_F(GeneralLog, FindsLaunchesThatNoCounterShows) {
  expect({
      {"the settings are printed again",
       "loss 4.5 dt 9ms\nloss 4.4 dt 9ms\nloss 4.3 dt 9ms\nloss 4.2 dt 9ms\nNamespace(lr=0.1)\n"
       "loss 3.5 dt 5ms\nloss 2.5 dt 5ms\n",
       2.5, 5},
      {"the log's first messages come again",
       "seed 1\ndevice: cuda\nloss 4.5 dt 9ms\nloss 4.4 dt 9ms\nloss 4.3 dt 9ms\nloss 4.2 dt 9ms\n"
       "seed 2\ndevice: cuda\nloss 3.5 dt 5ms\nloss 2.5 dt 5ms\n",
       2.5, 5},
      {"only a warning among them comes again",
       "slow disk\ndevice: cuda\nloss 4.5 dt 9ms\nloss 4.4 dt 9ms\nloss 4.3 dt 9ms\nloss 4.2 dt "
       "9ms\n"
       "slow disk\nloss 3.5 dt 5ms\nloss 2.5 dt 5ms\n",
       2.5, 9},
      {"the log's first message comes before each record",
       "next\n10:00:00 loss 4.5\nnext\n10:00:05 loss 3.5\nnext\n10:00:10 loss 2.5\n", 2.5, 5000},
      {"each launch says how many epochs it plans",
       "Training for 9 epochs\n10:00:00 Epoch 1 loss 3.5\nTraining for 9 epochs\n10:30:00 Epoch 1 "
       "loss 3.0\n"
       "Training for 9 epochs\n10:50:00 Epoch 1 loss 2.5\n",
       2.5},
      {"a long pause",
       "10:00:00 loss 4.5\n10:00:09 loss 4.4\n10:00:18 loss 4.3\n10:00:27 loss 4.2\n"
       "13:00:00 loss 3.5\n13:00:05 loss 3.0\n13:00:10 loss 2.5\n",
       2.5, 5000},
      {"steps that each take hours are one launch",
       "01:00:00 loss 4.5\n03:00:00 loss 3.5\n05:00:00 loss 2.5\n", 2.5, 7.2e6},
      {"each launch logs only its first epoch",
       "10:00:00 Epoch 1 loss 3.5\n10:30:00 Epoch 1 loss 2.5\n", 2.5},
      {"two such launches after a longer one",
       "09:00:00 Epoch 1 loss 5.5\n09:01:00 Epoch 2 loss 4.5\n10:00:00 Epoch 1 loss 3.5\n10:30:00 "
       "Epoch 1 loss 2.5\n",
       2.5},
      {"three such launches",
       "10:00:00 Epoch 1 loss 3.5\nStart training\n10:30:00 Epoch 1 loss 3.0\nStart training\n"
       "11:00:00 Epoch 1 loss 2.5\n",
       2.5},
      {"the same message before each epoch is no launch",
       "10:00:00 Epoch 1 loss 3.5\nStart training\n10:00:05 Epoch 2 loss 3.0\nStart training\n"
       "10:00:10 Epoch 3 loss 2.5\n",
       2.5, 5000},
  });
}

TEST_F(GeneralLog, ALaterStageCountsIfItShowsThatItTrains) {
  const std::string first =
      "step 1/9 loss 9.5\nstep 2/9 loss 8.5\nstep 3/9 loss 7.5\na\nb\nc\nd\ne\nf\n";
  expect_figure(
      parse_log(first + "step 1 loss 4.5 lr 0.1\nstep 2 loss 3.5 lr 0.1\nstep 3 loss 2.5 lr 0.1\n"),
      "loss", 2.5);
  expect_figure(parse_log(first + "step 1 loss 4.5\nstep 2 loss 3.5\nstep 3 loss 2.5\n"), "loss",
                7.5);
}

TEST_F(GeneralLog, AMessageShowsAnEvaluationThatLooksLikeTraining) {
  expect({
      {"the evaluation comes last",
       "step 1 loss 4.5\nstep 2 loss 3.5\nstep 3 loss 2.5\nEvaluating...\nstep 1 loss 9.5\nstep 2 "
       "loss 8.5\n",
       2.5},
      {"training goes on after it",
       "step 4 loss 4.5 dt 9ms\nstep 5 loss 3.5 dt 9ms\nEvaluating...\nstep 1 loss 9.5 dt 1ms\n"
       "step 2 loss 8.5 dt 1ms\nstep 3 loss 8.5 dt 1ms\nstep 6 loss 2.5 dt 9ms\n",
       2.5, 9},
      {"the evaluation prints nothing, and the next epoch follows",
       "step 1 loss 9.5\nstep 2 loss 8.5\nEvaluating...\nstep 1 loss 3.5\nstep 2 loss 2.5\n", 2.5},
  });
}

TEST_F(GeneralLog, ANumberWithoutANameIsTheStepIfItRises) {
  expect({
      {"in brackets", "10:00:00 [100] loss 4.5\n10:00:10 [200] loss 3.5\n10:00:20 [300] loss 2.5\n",
       2.5, 100},
      {"on its own", "10:00:00 100 loss 4.5\n10:00:10 200 loss 3.5\n10:00:20 300 loss 2.5\n", 2.5,
       100},
      {"the number of a process",
       "10:00:00 [4000] loss 4.5\n10:00:10 [4000] loss 3.5\n10:00:20 [4000] loss 2.5\n", 2.5, 1e4},
  });
}

TEST_F(GeneralLog, StepsThatSlowDownSteadilyAreNoTimeSoFar) {
  std::string slowing;
  std::string so_far;
  for (int step = 1; step <= 10; ++step) {
    slowing += fmt::format("step {} loss 2.5 time {} ms\n", step, 500 + step);
    so_far += fmt::format("step {} loss 2.5 time {} ms\n", 1000 + step, 500 * (1000 + step));
  }
  expect({{"each step takes longer", slowing.c_str(), 2.5, 506},
          {"an excerpt from a long run", so_far.c_str(), 2.5, 500}});
}

TEST_F(GeneralLog, SplitsRecordsThatShareALine) {
  expect({
      {"no newline", "step 9 loss 4.5 dt 9msstep 10 loss 3.5 dt 5msstep 11 loss 2.5 dt 5ms\n", 2.5,
       5},
      {"bars with no carriage return",
       " 33%|#  | 1/3 [00:01<00:02, 1.00it/s, loss=3.5] 66%|## | 2/3 [00:02<00:01, 2.00it/s, "
       "loss=2.5]\n",
       2.5, 500},
      {"an evaluation with the same words stays on its line",
       "Epoch 1 loss 3.5 | Val Epoch 1 loss 9.5\nEpoch 2 loss 2.5 | Val Epoch 2 loss 8.5\n", 2.5},
      {"an epoch's heading on the line of its record",
       "Epoch 1/5\n2/2 [==] - 9s 9s/step - loss: 5.5\n"
       "Epoch 2/5  2/2 [==] - 4s 2s/step - loss: 4.5\n"
       "Epoch 3/5  2/2 [==] - 4s 2s/step - loss: 3.5  Epoch 4/5\n"
       "2/2 [==] - 6s 3s/step - loss: 3.0\n"
       "Epoch 5/5\n2/2 [==] - 6s 3s/step - loss: 2.5\n",
       2.5, 2500},
  });
}

TEST_F(GeneralLog, ACounterThatNeverAdvancesGivesTheLastLossAndNoSpeed) {
  const std::string log =
      "step 0 loss 4.5 dt 90ms\nstep 0 loss 3.5 dt 5ms\nstep 0 loss 2.5 dt 5ms\n";
  const Value run = parse_log(log);
  expect_figure(run, "loss", 2.5);
  expect_figure(run, "step_time", std::nullopt);
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("--field step=none")));
  expect_figure(parse_log(log, {"--parser", "general", "--field", "step=none"}), "step_time", 5);
}

TEST_F(GeneralLog, RefusesWhatIsNoTraining) {
  for (const char* log :
       {"64 bytes: seq=1 time=0.5 ms\n64 bytes: seq=2 time=0.6 ms\n0% packet loss, time 9ms\n",
        "Epoch 1: 30.5 tokens/s\nEpoch 2: 31.5 tokens/s\nEpoch 3: 31.5 tokens/s\n",
        "step 1: 30.5 tokens/s\nstep 2: 31.5 tokens/s\n",
        "Test: [1/2] loss 3.5\nTest: [2/2] loss 2.5\n",
        "Downloading: 100%|##| 2/2 [00:01<00:00, 2.00it/s]\n",
        "Loaded epoch 9\n50%|# | 1/2 [00:01<00:01, 2.00it/s]\r100%|##| 2/2 [00:01<00:00, "
        "2.00it/s]\n",
        "model,loss,acc\na,3.5,0.1\nb,2.5,0.2\nc,1.5,0.3\n",
        "Traceback (most recent call last):\n  File \"serve.py\", line 3, in <module>\nKeyError: "
        "1\n",
        "for step in range(10):\n    loss = 0\n    loss_weight = 0.5\n"}) {
    write("other.log", log);
    EXPECT_THAT(refusal({"parse", "other.log"}), HasSubstr("no plugin recognises")) << log;
  }
}

TEST_F(GeneralLog, SeveralLossesAreRefusedWithAFlagForEach) {
  for (const char* log :
       {"step 1/2 G loss 3.5 d_loss 1.5\nstep 2/2 G loss 2.5 d_loss 0.5\n",
        "step 1/2 G loss 3.5\nstep 1/2 d_loss 1.5\nstep 2/2 G loss 2.5\nstep 2/2 d_loss 0.5\n",
        "step,G loss,d_loss\n1,3.5,1.5\n2,2.5,0.5\n"}) {
    const Value refused = parse_log(log);
    EXPECT_EQ(ending(refused), "no_metrics") << log;
    EXPECT_EQ(figure(refused, "loss"), Value());
    EXPECT_THAT(refused["failure"]["hint"].text(),
                AllOf(HasSubstr("--field 'loss=G loss'"), HasSubstr("--field loss=d_loss")));
    expect_figure(parse_log(log, {"--field", "loss=G loss"}), "loss", 2.5);
    expect_figure(parse_log(log, {"--field", "loss=d_loss"}), "loss", 0.5);
  }
}

TEST_F(GeneralLog, ALastLaunchWithoutAKnownLossIsRefused) {
  const std::string first = "device: cuda\nepoch 1 loss 9.5\nepoch 2 loss 8.5\n";
  const std::string rest = "epoch 1 elbo 4.5\nepoch 2 elbo 3.5\nepoch 3 elbo 2.5\n";
  const std::string log = first + "device: cuda\n" + rest;
  const Value refused = parse_log(log);
  EXPECT_EQ(figure(refused, "loss"), Value());
  EXPECT_THAT(refused["failure"]["hint"].text(), HasSubstr("--field loss=elbo"));
  expect_figure(parse_log(log, {"--field", "loss=elbo"}), "loss", 2.5);
  expect({{"a summary of the same launch", (first + rest).c_str(), 8.5}});
}

TEST_F(GeneralLog, ATimeWithoutAUnitIsNotGuessed) {
  const std::string log = "step 1 loss 3.5 step_time 12.0\nstep 2 loss 2.5 step_time 12.0\n";
  const Value run = parse_log(log);
  expect_figure(run, "step_time", std::nullopt);
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("--field step_time.unit=ms")));
  expect_figure(parse_log(log, {"--field", "step_time.unit=ms"}), "step_time", 12);
  expect_figure(parse_log(log, {"--field", "step_time.unit=s"}), "step_time", 12e3);
}

TEST_F(GeneralLog, ATimeThatMayCoverSeveralStepsIsNotGuessed) {
  const std::string log = "step 10 loss 3.5 time 5.0s\nstep 20 loss 2.5 time 5.0s\n";
  const Value run = parse_log(log);
  expect_figure(run, "step_time", std::nullopt);
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("--field step_time=time")));
  expect_figure(parse_log(log, {"--field", "step_time=time"}), "step_time", 5000);
}

TEST_F(GeneralLog, AWarmupIncludesTheFirstRecord) {
  const std::string log =
      "step 1 loss 3.5 dt 90ms\nstep 2 loss 3.5 dt 70ms\nstep 3 loss 3.5 dt 50ms\n"
      "step 4 loss 2.5 dt 30ms\n";
  expect_figure(parse_log(log, {"--parser", "general", "--warmup", "1"}), "step_time", 50);
  expect_figure(parse_log(log, {"--plugin", "general", "--warmup", "2"}), "step_time", 40);
  write("log", log + "Training finished\n");
  const Value launch = json_of({"run", "--warmup", "2", "--", "cat", "log"});
  expect_figure(launch["cases"].list().at(0)["runs"].list().at(0), "step_time", 40);
}

TEST_F(GeneralLog, AFieldCanBeChosenForALaunch) {
  write("log", "step 1/2 g_loss 3.5 d_loss 1.5\nstep 2/2 g_loss 2.5 d_loss 0.5\n");
  const auto launched = [&](const char* field, int code) {
    return json_of({"run", "--field", field, "--", "cat", "log"}, code)["cases"]
        .list()
        .at(0)["runs"]
        .list()
        .at(0);
  };
  expect_figure(launched("loss=d_loss", 0), "loss", 0.5);
  const Value misspelt = launched("loss=dloss", 3)["failure"];
  EXPECT_THAT(misspelt["message"].text(), HasSubstr("no field 'dloss'"));
  EXPECT_THAT(misspelt["hint"].text(), HasSubstr("d_loss"));
  EXPECT_THAT(refusal({"parse", "log", "--field", "los=x"}), HasSubstr("no key 'los'"));
  EXPECT_THAT(refusal({"parse", "log", "--parser", "tft", "--field", "loss=x"}),
              HasSubstr("no effect"));
}

TEST_F(GeneralLog, ExplainsEachValueAndNamesItsField) {
  write("a.log", "step 1/2 ce_loss 3.5 900 tok/s\nstep 2/2 ce_loss 2.5 1000 tok/s\n");
  EXPECT_THAT(
      runbench({"parse", "a.log", "--explain"}).out,
      AllOf(HasSubstr("line 2 gave 1000 at step 2"), HasSubstr("loss is read from ce_loss")));
}

using FormatDescriptions = GeneralLog;

TEST_F(FormatDescriptions, BundledOnesSettleWhatTheRulesCannot) {
  expect({
      {"names that say nothing", "s:1 tel:9.5\ns:1 trl:3.5 lr:0.1\ns:2 trl:2.5 lr:0.1\n", 2.5},
      {"the mean speed of training in a log with only validation records",
       "step:0/90 val_loss:9.5 train_time:0ms step_avg:nanms\n"
       "step:10/90 val_loss:8.5 train_time:900ms step_avg:90.0ms\n"
       "step:20/90 val_loss:7.5 train_time:1600ms step_avg:80.0ms\n",
       {},
       80},
      {"settings that only resemble another trainer's marks",
       "gpu_memory_utilization: 0.5, log_data_time: 1\n"
       "step:1 - actor/kl_loss:9.5 - actor/pg_loss:3.5 - timing_s/step:9.0\n"
       "step:2 - actor/kl_loss:8.5 - actor/pg_loss:2.5 - timing_s/step:8.0\n",
       2.5, 8000},
      {"memory without a unit",
       "x - mmengine - INFO - Epoch(train) [1][1/9] time: 0.9 memory: 512 loss: 3.5\n"
       "x - mmengine - INFO - Epoch(train) [1][2/9] time: 0.1 memory: 512 loss: 2.5\n",
       2.5,
       100,
       {},
       0.5},
      {"columns without names",
       "1\timages/sec: 10.0 +/- 0.0 (jitter = 0.0)\t3.5\n10\timages/sec: 20.0 +/- 0.1 (jitter = "
       "0.2)\t2.5\n",
       2.5,
       {},
       20},
      {"a column with the total of the described part",
       "Epoch  gpu_mem  box  obj  total\n1/2  1G  0.5  3.0  3.5\n2/2  1G  0.5  2.0  2.5\n",
       2.5,
       {},
       {},
       1},
      {"a count whose two numbers are the epoch and the step",
       "12:00:00 DEBUG TRAIN Batch 0/100 loss 3.5\n12:00:20 DEBUG TRAIN Batch 0/200 loss 2.5\n"
       "12:00:21 DEBUG CV Batch 0/100 loss 9.5\n",
       2.5, 200},
      {"the same count after a rate",
       "DEBUG TRAIN | steps/sec 1.000| Batch 0/100 loss 3.5\n"
       "DEBUG TRAIN | steps/sec 4.000| Batch 0/200 loss 2.5\n",
       2.5, 250},
      {"an `iter_time` that is the wait for data",
       "1epoch:train:1-9batch: iter_time=0.001, loss=3.5, train_time=0.9\n"
       "1epoch:train:10-18batch: iter_time=0.001, loss=2.5, train_time=0.5\n",
       2.5, 500},
      {"fairseq with only the summaries of epochs",
       "INFO | fairseq_cli.train | end of epoch 1\nINFO | train | epoch 001 | loss 3.5 | wps 10\n"
       "INFO | train | epoch 002 | loss 2.5 | wps 20\nINFO | valid | epoch 002 | loss 9.5\n",
       2.5,
       {},
       20},
      {"abbreviated counters, and a time for many steps",
       "Ep. 1 : Up. 100 : Sen. 800 : Cost 3.5 : Time 9.00s : 10.00 words/s\n"
       "Ep. 1 : Up. 200 : Sen. 1,600 : Cost 2.5 : Time 4.50s : 20.00 words/s\n",
       2.5,
       {},
       20},
      {"a `batch_cost` for many steps",
       "iter: 10, loss: 3.5, reader_cost: 0.1 s, batch_cost: 8.0 s, samples: 80, ips: 10.0\n"
       "iter: 20, loss: 2.5, reader_cost: 0.1 s, batch_cost: 4.0 s, samples: 80, ips: 20.0\n",
       2.5,
       {},
       20},
      {"losses with one letter",
       "[  0]  10 || B: 1.0 | T: 3.5 || ETA: 1:00:00 || timer: 0.9\n"
       "[  0]  20 || B: 1.0 | T: 2.5 || ETA: 1:00:00 || timer: 0.5\n",
       2.5, 500},
      {"a timer like YOLACT's in another trainer's log",
       "iter 1 || Loss: 3.5 || timer: 0.5 sec.\niter 2 || Loss: 2.5 || timer: 0.5 sec.\n", 2.5,
       500},
      {"FunASR's losses and times",
       "total step: 10, (loss_avg_rank: 3.5), (loss_avg_slice: 9.5), {'total_time': '0.900'}\n"
       "total step: 20, (loss_avg_rank: 2.5), (loss_avg_slice: 8.5), {'total_time': '0.500'}\n",
       2.5, 500},
      {"a latency with no counter or loss",
       "Latency: 9.0s, Samples/sec: 10.0, Time/seq 1.0s\n"
       "Latency: 4.0s, Samples/sec: 20.0, Time/seq 1.0s\n",
       {},
       4000,
       20},
      {"a table with a bar in each row",
       "  Epoch  GPU_mem  box_loss  cls_loss  Size\n  1/2  1.5G  3.5  9.5  640: 100% ━━ 8/8 "
       "2.0it/s 4.0s\n"
       "  Class  Images: 100% ━━ 2/2 9.0it/s 0.2s\n  all  12  0.5\n"
       "  2/2  2G  2.5  8.5  640: 100% ━━ 8/8 4.0it/s 2.0s\n",
       2.5,
       250,
       {},
       2},
  });
}

TEST_F(FormatDescriptions, ARunningMeanCannotHideALateSlowdown) {
  const auto log = [](int late_milliseconds) {
    std::string text;
    for (int step = 1, total = 0; step <= 30; ++step) {
      total += step > 20 ? late_milliseconds : 100;
      text += fmt::format("step:{}/30 train_loss:2.5 train_time:{}ms step_avg:{}ms\n", step, total,
                          total / step);
    }
    return text;
  };
  write("a.log", log(100));
  write("b.log", log(200));
  EXPECT_EQ(json_of({"compare", "a.log", "a.log"})["verdict"], "pass");
  EXPECT_EQ(json_of({"compare", "a.log", "b.log"}, 1)["verdict"], "regression");
}

TEST_F(FormatDescriptions, ATrainersOwnOutranksItsFamilysParser) {
  const auto plugin_of = [&](const std::string& log) {
    write("a.log", log);
    return json_of({"parse", "a.log"}, 3)["plugin"];
  };
  EXPECT_EQ(plugin_of("{'loss': 2.5, 'epoch': 0.1}\n"), "fms");
  EXPECT_EQ(plugin_of("{'loss': 2.5, 'epoch': 0.1, 'global_step/max_steps': '1/9'}\n"), "general");
  EXPECT_EQ(plugin_of("{'loss': 2.5, 'train_speed(iter/s)': 0.2, 'epoch': 0.1}\n"), "general");
  EXPECT_EQ(plugin_of(R"({"loss": 2.5, "global_step/max_steps": "1/9"})"
                      "\n"
                      R"({"global_step": 1, "log_history": []})"
                      "\n"),
            "general");
  EXPECT_EQ(plugin_of("+ python -m verl.trainer.fsdp_sft_trainer\nstep:1 - train/loss:2.5\n"),
            "general");
  // An ordinary mark does not outrank a specific parser, however many lines follow.
  EXPECT_EQ(plugin_of("{'loss': 2.5, 'epoch': 0.1}\ns:1 trl:3.5\ns:2 trl:2.5\n"), "fms");
}

TEST_F(FormatDescriptions, EveryTrainersNameFindsAParser) {
  const std::string log = "step 1 loss 3.5\nstep 2 loss 2.5\n";
  const Value listing = json_of({"plugins"});
  for (const Value& plugin : listing["plugins"].list()) {
    if (plugin["name"] != "general") continue;
    for (const std::string& name : texts(plugin["trainers"]))
      EXPECT_NE(runbench({"parse", "-", "--parser", name}, log).code, 2) << name;
  }
  expect_figure(parse_log("{'loss': 2.5, 'epoch': 0.1}\n", {"--parser", "transformers"}), "loss",
                2.5);
  // The name applies the description although the log lacks its marks.
  for (const char* flag : {"--parser", "--plugin"})
    expect_figure(parse_log("step 1 loss 3.5 memory: 512\n", {flag, "mmengine"}), "peak_memory",
                  0.5);
  EXPECT_THAT(refusal({"parse", "-", "--parser", "lightnig"}), HasSubstr("lightning"));
}

TEST_F(FormatDescriptions, AUsersOwnOutlivesItsFile) {
  write("mine.yaml", R"(
pattern: '^@(?P<step>\d+) (?P<loss>\S+) (?P<throughput>\S+)'
throughput: {unit: tokens/s}
ignore: holdout
done: '^bye'
)");
  write("log", "@1 3.5 900\n@2 2.5 1000\n@3 9.5 5 holdout\nbye\n");
  ASSERT_EQ(runbench({"--parser", "mine.yaml", "--out", "out", "--", "cat", "log"}).code, 0);
  EXPECT_EQ(ending(parse_log("@1 3.5 900\n", {"--parser", "mine.yaml"})), "incomplete");
  fs::remove(path("mine.yaml"));
  const Value run = json_of({"parse", "out"})["cases"].list().at(0)["runs"].list().at(0);
  expect_figure(run, "loss", 2.5);
  expect_figure(run, "throughput", 1000);
  EXPECT_EQ(run["metrics"]["throughput"]["unit"], "tokens/s");
}

TEST_F(FormatDescriptions, AMistakeIsNamedWithItsLine) {
  write("log", "step 1 loss 2.5\n");
  const std::vector<std::pair<std::string, const char*>> rows{
      {"loss: a\nlos: b\n", "mine.yaml:2: a format description has no key 'los'"},
      {"step_time: {unit: GiB}\n", "mine.yaml:1: unknown unit 'GiB'"},
      {"pattern: '(\\d+)'\n", "has no named group"},
      {"done: '('\n", "is not valid"},
      {"- loss\n", "expected a map"},
      {"loss: [\n", "not valid YAML"},
      {"", "is empty"},
      {std::string(70'000, '#'), "over 64 KiB"},
  };
  for (const auto& [text, message] : rows) {
    write("mine.yaml", text);
    EXPECT_THAT(refusal({"parse", "log", "--parser", "mine.yaml"}), HasSubstr(message));
  }
  EXPECT_THAT(refusal({"--parser", "absent.yaml", "--", "true"}), HasSubstr("is not a file"));
}

/// Returns the run's figure for the speed that the corpus names, in that speed's unit.
std::optional<double> speed_in(const Value& run, const std::string& unit) {
  const std::optional<double> milliseconds = figure(run, "step_time").if_number();
  if (unit != "ms" && unit != "s" && unit != "it/s") return figure(run, "throughput").if_number();
  if (!milliseconds) return std::nullopt;
  return unit == "ms" ? *milliseconds : unit == "s" ? *milliseconds / 1000 : 1000 / *milliseconds;
}

TEST_F(GeneralLog, ReadsTheCorpus) {
  const fs::path corpus = corpus_path("trainers");
  if (!fs::is_directory(corpus)) GTEST_SKIP() << "there is no corpus";
  for (const fs::path& log : fs::directory_iterator(corpus)) {
    if (log.extension() != ".log") continue;
    SCOPED_TRACE(log);
    const Value expected = read_json(log.string() + ".expected.json");
    const Finished finished = runbench({"parse", log, "--format", "json"});
    ASSERT_EQ(finished.code != 2, expected["is_training_log"].boolean()) << finished.err;
    if (finished.code == 2) continue;
    const Value run = finished.json()["cases"].list().at(0)["runs"].list().at(0);
    EXPECT_EQ(run["failure"]["kind"], expected["failed"]);
    if (!expected["last_loss"].is_null())
      expect_figure(run, "loss", expected["last_loss"].number());
    // MindFormers' expected `time` covers four steps, and Megatron's parser leaves five steps out.
    const Value& speed = expected["speed"];
    if (speed.is_null() || finished.json()["plugin"] != "general") continue;
    const double steps = log.stem().string().starts_with("mindformers") ? 4 : 1;
    EXPECT_NEAR(speed_in(run, speed["unit"].text()).value_or(0) * steps / speed["median"].number(),
                1, 0.01);
  }
}

}  // namespace
}  // namespace runbench::test
