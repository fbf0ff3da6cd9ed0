# The bundled format descriptions. docs/plugins/general.md explains their keys.
#
# A description applies from the first line that holds one of its `marks`. `signatures` are marks
# that also take the log from a parser which knows only the trainer's family. A trainer with no keys
# needs only the general rules, and is listed so that `--parser NAME` finds it. A mark that begins
# with `^` is an RE2 pattern.

automodel:
  marks: ['"tps_per_gpu"', nemo_automodel]
  peak_memory: {unit: GiB}

basicsr:
  marks: ['time (data): ']
  loss: [l_total, l_pix]
  step_time: time (data)

build-nanogpt:
  marks: ['^0 train \d+\.\d{6}$']
  pattern: '^(?P<step>\d+) train (?P<loss>\S+)$'

catboost:
  marks: ['^\d+:\tlearn: ']
  pattern: '^(?P<step>\d+):\tlearn: (?P<loss>\S+).*\ttotal: (?P<elapsed>[^\t]+)'

char-rnn:
  marks: [', time/batch = ']
  step_time: {unit: s}

colbert:
  marks: ['#> LR will use ']
  pattern: '^\[(?P<date>\w+ \d+, [\d:]+)\] (?P<step>\d+) (?P<loss>\S+)$'

composer:
  marks: ['[batch=']
  step: batch
  step_time: throughput/batches_per_sec  # `time/batch` is a counter.
  peak_memory: {field: memory/peak_reserved_mem, unit: GiB}

darknet:
  marks: ['Avg IOU: ', ' Avg (IOU: ', '^Loaded: \d+\.\d{6} seconds']
  pattern: '(?P<step>\d+): (?P<loss>\S+), \S+ avg.* rate, (?P<step_time>\S+) seconds'
  step_time: {unit: s}

deepmd:
  marks: [' rmse_trn ']
  loss: rmse_trn

deepspeed: {}

deepspeed-chat:
  marks: [', Time/seq ']
  step_time: Latency

deepspeed-rlhf:
  marks: ['|ppo_ep: ', '| PPO Epoch: ']
  loss: [act_loss, Actor Loss]
  step_time: E2E latency  # `Training time` leaves out the generation.

detectron:
  marks: ['"mb_qsize": ']
  step_time: time

detectron2:
  marks: [d2.engine, d2.utils.events]
  step_time: {field: time, running_mean: true}

diffusers: {}

edsr:
  marks: ['^\[\d+/\d+\]\t\[(L1|MSE): ']
  loss: [Total, L1, MSE]
  step_time: none  # `10.0+0.5s` holds two parts of the time of several steps.

espnet:
  marks: [optim0_lr0, 'epoch:train:']
  step_time: train_time  # `iter_time` is the wait for data.

fairseq:
  marks: [train_inner, fairseq_cli]
  ignore: '[\[ ]valid\w*(\]| \|)'

fast-neural-style:
  marks: ['^.*\tcontent: \S+\tstyle: \S+\ttotal: ']
  loss: total

fms-fsdp:
  marks: ['^current step time: ']
  step_time: {unit: s}

funasr:
  marks: ['(loss_avg_rank: ']
  step: total step
  loss: loss_avg_rank
  step_time: total_time

gpt-neox:
  signatures: [approx flops per GPU, NeoXArgs]
  loss: lm_loss

gpt-2-simple:
  marks: ['^\[\d+ \| \d+\.\d\d\] loss=']
  pattern: '^\[(?P<step>\d+) \| (?P<elapsed>\S+)\] loss=(?P<loss>\S+)'

hifi-gan:
  marks: [', Mel-Spec. Error : ']
  step_time: s/b

ignite: {}

keras: {}

levanter:
  marks: ['Progress on:train']
  pattern: 'Progress on:train .* rate:(?P<step_time>\S+) .*loss=(?P<loss>\S+)'

lightgbm:
  marks: ["]\ttraining's "]
  pattern: '\[(?P<step>\d+)\]\ttraining''s (?:l1|l2|rmse|huber|\w+_logloss): (?P<loss>\S+)'

lightning: {}

litgpt:
  marks: ['ms (optimizer.step)']

llama-factory: {}

llm.c:
  marks: [' trl:', ' tel:']
  step: [s, step]
  loss: [trl, loss]

marian:
  marks: [' : Sen. ']
  pattern: 'Ep\. (?P<epoch>\d+)\S* : Up\. (?P<step>\d+) .*: Cost (?P<loss>\S+) .*: (?P<throughput>\S+) words/s'
  throughput: {unit: words/s}

maxtext:
  marks: ['completed step: ']
  step_time: seconds

megatron-bridge:
  marks: ['s GPU utilization: ']

mindformers:
  marks: ['overflow cond:']
  step_time: [per_step_time, per step time]  # `time` covers all steps since the last record.

mindspore:
  marks: [', per step time: ']
  step_time: {unit: ms}

mmengine:
  marks: [' - mmengine - ', ' - mmdet - ', ' - mmseg - ', ' - mmcls - ', ' data_time: ', '"data_time": ']
  step_time: {unit: s}
  peak_memory: {unit: MiB}

modded-nanogpt:
  marks: ['s step_avg:']
  step_time: {field: step_avg, running_mean: true}

ms-swift:
  signatures: [global_step/max_steps, "'train_speed(iter/s)'"]
  ignore: '^(Train|Val): '
  done: train_runtime
  step_time: {field: [train_speed(iter/s), train_speed(s/it)], running_mean: true}

nanochat: {}

nanogpt: {}

nanotron: {}

nemo:
  signatures: [train_step_timing]
  loss: [reduced_train_loss, train_loss, loss]

olmo:
  marks: [train/CrossEntropyLoss, train/CE loss]
  loss: [train/CrossEntropyLoss, train/CE loss]

open-clip:
  marks: ['Batch (t): ']
  step_time: Batch (t)
  throughput: {unit: samples/s}

openrlhf:
  marks: [act_lr=, '^Train step of epoch .* (gpt|preference)_loss=']
  loss: [policy_loss, act_loss, pg, gpt_loss, preference_loss]

paddleocr:
  marks: [' s, samples: ']
  step_time: avg_batch_cost  # An old release's `batch_cost` may cover several steps.

paddle:
  marks: [', reader_cost: ', ' data_cost: ']
  step_time: batch_cost

paddlenlp:
  marks: [avg_batch_cost]
  throughput: {unit: samples/s/device}

seq2seq-tutorial:
  marks: ['^\d+m \d+s \(- \d+m \d+s\) \(\d+ \d+%\) ']
  pattern: '^(?P<elapsed>\d+m \d+s) \(- .*\) \((?P<step>\d+) \d+%\) (?P<loss>\S+)'

skorch:
  marks: ['^ +epoch .* train_loss .* dur$']
  step_time: dur

slime:
  marks: [perf/actor_train_time, perf/actor_train_tok_per_s]
  step_time: perf/step_time

slowfast:
  marks: ['"_type": "train_iter']
  step_time: [dt, time_diff]

ssd-pytorch:
  marks: ['^iter \d+ \|\| Loss: ']
  step_time: timer

stylegan:
  marks: [' sec/kimg ']
  step: tick
  loss: loss  # Only some forks print one.
  step_time: sec/tick
  peak_memory: {field: gpumem, unit: GiB}

tacotron2:
  marks: ['^Train loss \d+ \S+ Grad Norm ']
  pattern: '^Train loss (?P<step>\d+) (?P<loss>\S+) Grad Norm \S+ (?P<step_time>\S+)'

tf-cnn-benchmarks:
  marks: ['(jitter = ']
  pattern: '(?P<step>\d+)\s+images/sec: (?P<throughput>\S+) .*\)\s+(?P<loss>\S+)'
  throughput: {unit: images/s, running_mean: true}
  done: 'total images/sec'

timm:
  marks: ['/s)  LR: ']
  throughput: {unit: images/s}

torch-xla:
  marks: ['| Training Device=xla']
  throughput: {field: Rate, unit: samples/s/device}

torchtune:
  marks: ['peak_memory_reserved:']
  peak_memory: {field: peak_memory_reserved, unit: GiB}

torchvision:
  marks: ['max mem: ']
  peak_memory: {unit: MiB}

ultralytics:
  marks: ['GPU_mem  ', ' gpu_mem ', train/box_loss]
  loss: [total, box_loss, train/box_loss, box, loss, train/loss]

verl:
  marks: ['actor/pg_loss:']
  loss: actor/pg_loss
  step_time: [timing_s/step, timing/step, timing/gen]
  throughput: {field: perf/throughput, unit: tokens/s/device}

verl-sft:
  signatures: [fsdp_sft_trainer]

wenet:
  marks: [' DEBUG TRAIN Batch ', 'DEBUG TRAIN | steps/sec']
  step_time: {unit: it/s}
  # `Batch 3/200` is the epoch and the step.
  pattern: '(?P<date>\S*) ?DEBUG TRAIN (?:\| steps/sec +(?P<step_time>[\d.]+)\| )?Batch (?P<epoch>\d+)/(?P<step>\d+) loss (?P<loss>\S+)'

xgboost: {}

yolact:
  marks: [' || B: ']
  pattern: '\[ *(?P<epoch>\d+)\] +(?P<step>\d+) \|\| .* T: (?P<loss>\S+) .* timer: (?P<step_time>\S+)'
  step_time: {unit: s}
