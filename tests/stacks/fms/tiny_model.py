"""Usage: tiny_model.py DIRECTORY

Writes a randomly initialised two-layer Llama with a byte-level tokenizer, and train.jsonl for it.
"""

import json
import sys
from pathlib import Path

import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

directory = Path(sys.argv[1])
symbols = ["<pad>", "<s>", "</s>", "<unk>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
bytewise = Tokenizer(models.BPE({symbol: i for i, symbol in enumerate(symbols)}, merges=[]))
bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
bytewise.decoder = decoders.ByteLevel()
transformers.PreTrainedTokenizerFast(
    tokenizer_object=bytewise,
    pad_token="<pad>",
    bos_token="<s>",
    eos_token="</s>",
    unk_token="<unk>",
    model_input_names=["input_ids", "attention_mask"],
).save_pretrained(directory)

transformers.set_seed(0)
config = transformers.LlamaConfig(
    vocab_size=len(symbols),
    hidden_size=32,
    intermediate_size=64,
    num_hidden_layers=2,
    num_attention_heads=2,
)
transformers.LlamaForCausalLM(config).save_pretrained(directory)

sums = ({"output": f"What is {n} + 1?\n### Answer: {n + 1}"} for n in range(200))
(directory / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in sums))
