// How the general parser reads fields and chooses among them, each rule on the smallest log.
#include "plugins/general_log.hpp"

namespace runbench::test {
namespace {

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
      {"units in brackets",
       "Epoch 1 loss 3.5 Time per batch: 0.5[s] Speed: 10.0[samples/s]\nEpoch 2 loss 2.5 Time per "
       "batch: 0.4[s] Speed: 20.0[samples/s]\n",
       2.5, 400, 20},
      {"the Chinese word for the loss",
       "Epoch 1, 训练损失: 3.5, 验证损失: 9.5\nEpoch 2, 训练损失: 2.5, 验证损失: 8.5\n", 2.5},
      {"source code in the log",
       "sum_loss = 0\nsum_loss = 0\nsum_loss = 0\nsum_loss = 0\nsum_loss = 0\nsum_loss = 0\nloss: "
       "4.5\nloss: 3.5\nloss: 2.5\n",
       2.5},
      {"decimal commas",
       "step 1,loss 3,50, 1,5 tokens/s\nstep 2,loss 2,05, 1,25 tokens/s\n",
       2.05,
       {},
       1.25},
      {"a comma after a counter",
       "loss 3.5 step 1,10 tokens/s\nloss 2.5 step 2,20 tokens/s\n",
       2.5,
       {},
       20},
      {"an arrow", "Epoch 1 loss --> 3.5\nEpoch 2 loss --> 2.5\n", 2.5},
      {"the splits after the name",
       "Epoch 1 | loss: train 3.5, val 9.5 | acc: train 0.5\nEpoch 2 | loss: train 2.5, val 8.5 | "
       "acc: train 0.6\n",
       2.5},
      {"losses that are all whole",
       "step 1 loss 900\nstep 2 loss 950\nstep 3 loss 700\nstep 4 loss 650\n", 650},
      {"commas between names and values",
       "step,1,train_loss,3.5,acc,0.1\nstep,2,train_loss,2.5,acc,0.2\n", 2.5},
      {"a setting beside the only part",
       "step 1 ce_loss 3.5 loss_alpha 0.1\nstep 2 ce_loss 2.5 loss_alpha 0.1\n", 2.5},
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
      {"a title with the epoch's number",
       "Train epoch: 1\nloss: 3.5\nEval epoch: 1\nloss: 9.5\nTrain epoch: 2\nloss: 3.0\nTrain "
       "epoch: 3\nloss: 2.5\nEval epoch: 3\nloss: 8.5\n",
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
      {"a total after a loss and a further part",
       "step 1 loss 3.0 kl_loss 0.5 total_loss 3.5\nstep 2 loss 2.0 kl_loss 0.5 total_loss 2.5\n",
       2.5},
      {"a total beside the loss alone may be a sum over steps",
       "step 1 loss 3.5 total_loss 3.5\nstep 2 loss 2.5 total_loss 6.0\n", 2.5},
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
        "iteration 1 wins 3 losses 7\niteration 2 wins 5 losses 5\niteration 3 wins 8 losses 2\n",
        "iteration 1 sent 90 loss 0\niteration 2 sent 90 loss 1\niteration 3 sent 90 loss 0\n",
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
  for (const char* rest :
       {"device: cuda\nepoch 1 elbo 0.5\nepoch 2 elbo 1.5\nepoch 3 elbo 2.5\n",
        "Start training\nepoch 1 elbo 0.5\nepoch 2 elbo 1.5\nepoch 3 elbo 2.5\n",
        "epoch 1 elbo 0.5 lr 0.1\nepoch 2 elbo 1.5 lr 0.1\nepoch 3 elbo 2.5 lr 0.1\n",
        "epoch 1 elbo 4.5\nepoch 2 elbo 3.5\nepoch 3 elbo 2.5\n",
        "step 1 acc 0.1 elbo 4.5\nstep 2 acc 0.2 elbo 3.5\nstep 3 acc 0.3 elbo 2.5\n"}) {
    SCOPED_TRACE(rest);
    const Value refused = parse_log(first + rest);
    EXPECT_EQ(figure(refused, "loss"), Value());
    EXPECT_THAT(refused["failure"]["hint"].text(), HasSubstr("--field loss=elbo"));
    expect_figure(parse_log(first + rest, {"--field", "loss=elbo"}), "loss", 2.5);
  }
  expect({
      {"scores of the checkpoints",
       (first + "epoch 1 acc 0.9\nepoch 2 acc 0.7\nepoch 3 acc 0.5\n").c_str(), 8.5},
      {"a later pass whose wait for data falls",
       (first + "[1/3] data: 0.9\n[2/3] data: 0.2\n[3/3] data: 0.1\n").c_str(), 8.5},
      {"a value that does not fall",
       (first + "epoch 1 ndcg 0.5\nepoch 2 ndcg 0.6\nepoch 3 ndcg 0.7\n").c_str(), 8.5},
      {"records that came between the losses too",
       "step 1 loss 9.5\nstep 2 kl 0.9 lr 0.1\nstep 3 loss 8.5\nstep 4 kl 0.8 lr 0.1\nstep 5 kl "
       "0.7 lr 0.1\nstep 6 kl 0.6 lr 0.1\n",
       8.5},
  });
}

TEST_F(GeneralLog, ATimeWithoutAUnitThatPassesOneSecondGivesNoPass) {
  for (const auto& [name, seconds] : {std::pair("a.log", "0.8"), std::pair("b.log", "1.2")}) {
    std::string log;
    for (int step = 1; step <= 20; ++step)
      log += "step " + std::to_string(step) + "/20 loss 2.5 step_time " + seconds + '\n';
    write(name, log);
  }
  json_of({"compare", "a.log", "b.log"}, 3);
  EXPECT_EQ(json_of({"compare", "a.log", "b.log", "--field", "step_time.unit=s"}, 1)["verdict"],
            "regression");
}

TEST_F(GeneralLog, ATimeWithoutAUnitIsNotGuessed) {
  const std::string log = "step 1 loss 3.5 step_time 12.0\nstep 2 loss 2.5 step_time 12.0\n";
  const Value run = parse_log(log);
  expect_figure(run, "step_time", std::nullopt);
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("--field step_time.unit=ms")));
  expect_figure(parse_log(log, {"--field", "step_time.unit=ms"}), "step_time", 12);
  expect_figure(parse_log(log, {"--field", "step_time.unit=s"}), "step_time", 12e3);
}

TEST_F(GeneralLog, AComparisonDoesNotPassWithASpeedThatWasNotRead) {
  const std::vector<std::pair<std::string, int>> rows{
      {"step 1 loss 3.5 time 500\nstep 2 loss 2.5 time 500\n", 3},
      {"step 10 loss 3.5 time 5.0s\nstep 20 loss 2.5 time 5.0s\n", 3},
      {"step 1 loss 3.5\nstep 2 loss 2.5\n", 0},
  };
  for (const auto& [records, code] : rows) {
    write("a.log", records + "Training finished\n");
    write("b.log", records + "Training finished\n");
    const Words call{"compare", "a.log", "b.log"};
    EXPECT_EQ(runbench(call).code, code) << records;
    EXPECT_EQ(runbench(call + Words{"--margin", "step_time=off"}).code, 0) << records;
  }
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
