"""Fetches the tests' small transformer before they lose the network. Without it they skip."""

SMALL_BERT = "sentence-transformers/all-MiniLM-L6-v2"
FILES = [
    "config.json",
    "model.safetensors",
    "tokenizer*.json",
    "special_tokens_map.json",
    "vocab.txt",
]

if __name__ == "__main__":
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(SMALL_BERT, allow_patterns=FILES)
    except Exception as error:
        print(f"{SMALL_BERT} could not be fetched, so its tests will skip: {error}")
