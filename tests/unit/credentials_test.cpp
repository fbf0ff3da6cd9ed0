// Every credential here is made up.
#include "formats/credentials.hpp"

#include <gtest/gtest.h>

namespace runbench::formats {
namespace {

TEST(Credentials, AreHiddenByNamePlaceOrShape) {
  const std::string random = "Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Z";
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           // Arguments and variables.
           {"train --hf_token=abc --lr 1", "train --hf_token=<hidden> --lr 1"},
           {"train --api-key abc --lr 1", "train --api-key <hidden> --lr 1"},
           {"--token abc", "--token <hidden>"},
           {"--password 'two words' x", "--password '<hidden>' x"},
           {"--password=123456", "--password=<hidden>"},
           {"logger.wandb.apiKey=abc", "logger.wandb.apiKey=<hidden>"},
           {"--env=HF_TOKEN_READ=abc", "--env=HF_TOKEN_READ=<hidden>"},
           {"PGPASSWORD=abc MYSQL_PWD=abc PWD=/x", "PGPASSWORD=<hidden> MYSQL_PWD=<hidden> PWD=/x"},
           {"--vendor_key=made-up-1", "--vendor_key=<hidden>"},
           {"hf_token=abc,lr=1", "hf_token=<hidden>,lr=1"},
           {"AccountName=x;AccountKey=ab/c==;Port=1", "AccountName=x;AccountKey=<hidden>;Port=1"},
           {"--api_keys made1up --hf_tokens=made2up", "--api_keys <hidden> --hf_tokens=<hidden>"},
           {"WANDBTOKEN=abc --token_value made3up", "WANDBTOKEN=<hidden> --token_value <hidden>"},
           {"--pw made5up --wandb " + std::string(40, 'a'), "--pw <hidden> --wandb <hidden>"},
           {"--ak Made6Up7 --sk=Made8Up9", "--ak <hidden> --sk=<hidden>"},
           {"configure set secret_access_key " + random,
            "configure set secret_access_key <hidden>"},
           {"https://a.example/api/webhooks/12/" + random,
            "https://a.example/api/webhooks/<hidden>"},
           {"https://a.example/bot12:" + random + "/send", "https://a.example/bot<hidden>/send"},
           {"https://a.example/t/" + random + "/main", "https://a.example/t/<hidden>/main"},
           {"wandb login --relogin " + random, "wandb login --relogin <hidden>"},
           {"  wandb_api_key ...... abc", "  wandb_api_key ...... <hidden>"},
           {"--password ..abc train.py", "--password <hidden> train.py"},
           {"Namespace(api_key=b'abc')", "Namespace(api_key=b'<hidden>')"},
           {"--model_token=" + random, "--model_token=<hidden>"},
           {"--secret_id=made4up --password=12.5Ab", "--secret_id=<hidden> --password=<hidden>"},
           {"SLACK_WEBHOOK=https://a.example/x", "SLACK_WEBHOOK=<hidden>"},
           // As programs print them.
           {"Command '['x', '--api-key', 'abc']' died",
            "Command '['x', '--api-key', '<hidden>']' died"},
           {R"({"hub_token": "abc", "lr": 1})", R"({"hub_token": "<hidden>", "lr": 1})"},
           {"Namespace(secret='abc', lr=1)", "Namespace(secret='<hidden>', lr=1)"},
           {"api_key = abc", "api_key = <hidden>"},
           {"Authorization: Bearer abc", "Authorization: Bearer <hidden>"},
           {"curl -u ann:abc x", "curl -u <hidden> x"},
           {"wandb login 0123456789abcdef0123", "wandb login <hidden>"},
           // Passwords that only their program or their place marks.
           {"/bin/mysql -u root -pabc -P 3306 db", "/bin/mysql -u root -p<hidden> -P 3306 db"},
           {"mysql -e 'a; b' \\\n -p'c d'", "mysql -e 'a; b' \\\n -p'<hidden>'"},
           {"sshpass -p abc ssh -p 2222 h", "sshpass -p <hidden> ssh -p 2222 h"},
           {"['sshpass', '-p', 'abc', 'ssh']", "['sshpass', '-p', '<hidden>', 'ssh']"},
           {"docker login -p abc && docker run -p 8080 x",
            "docker login -p <hidden> && docker run -p 8080 x"},
           {"redis-cli -p 6379 -a abc ping", "redis-cli -p 6379 -a <hidden> ping"},
           {"sqlcmd -U sa -P abc", "sqlcmd -U sa -P <hidden>"},
           {"fetch.py -u ann -p hunter2", "fetch.py -u ann -p <hidden>"},
           {"fetch.py -p Made1Up2x", "fetch.py -p <hidden>"},
           {"sqlplus -s ann/abc@sales", "sqlplus -s ann/<hidden>@sales"},
           {"--dsn=ann/abc@sales", "--dsn=ann/<hidden>@sales"},
           {"ann/abc@db ann/abc@h:1521/x", "ann/<hidden>@db ann/<hidden>@h:1521/x"},
           {"jdbc:oracle:thin:ann/abc@sales", "jdbc:oracle:thin:ann/<hidden>@sales"},
           {"ann:abc@tcp(h:3306)/x ann:abc@10.0.0.1",
            "ann:<hidden>@tcp(h:3306)/x ann:<hidden>@10.0.0.1"},
           {"echo 'abc' | docker login --password-stdin",
            "echo '<hidden>' | docker login --password-stdin"},
           {"--pg_pass abc -passin pass:abc", "--pg_pass <hidden> -passin <hidden>"},
           {"ngc config set apikey " + random, "ngc config set apikey <hidden>"},
           {"swanlab login -k " + random, "swanlab login -k <hidden>"},
           {"AUTHORIZATION: basic abc", "AUTHORIZATION: basic <hidden>"},
           {"curl -uann:abc http://h", "curl -u<hidden> http://h"},
           {"curl -sSu'ann:a c' -U $USER:abc", "curl -sSu'<hidden>' -U <hidden>"},
           {"['curl', '-fu', 'abc:', 'x']", "['curl', '-fu', '<hidden>', 'x']"},
           {"curl -b id=abc -H 'Cookie: a=1; b=abc'", "curl -b <hidden> -H 'Cookie: <hidden>'"},
           {"Authorization: ApiKey abc", "Authorization: ApiKey <hidden>"},
           {"smbclient //h/s -U ann%abc", "smbclient //h/s -U ann%<hidden>"},
           {"lftp -u ann,abc h", "lftp -u ann,<hidden> h"},
           {"./mc alias set --api S3v4 s http://h/ id '+a/c'; mc ls s",
            "./mc alias set --api S3v4 s http://h/ id '<hidden>'; mc ls s"},
           {"htpasswd -b users ann abc", "htpasswd -b users ann <hidden>"},
           {"htpasswd -nb ann abc > users", "htpasswd -nb ann <hidden> > users"},
           {"rclone obscure abc", "rclone obscure <hidden>"},
           {"rclone config create r sftp user ann pass abc port 22",
            "rclone config create r sftp user ann pass <hidden> port 22"},
           {"--webdav-pass Made1Up :sftp,pass=Made2Up",
            "--webdav-pass <hidden> :sftp,pass=<hidden>"},
           {"aws configure set aws_session_token abc",
            "aws configure set aws_session_token <hidden>"},
           {"ossutil cp -k abc -t def a b", "ossutil cp -k <hidden> -t <hidden> a b"},
           {"wandb login --host https://h " + random, "wandb login --host https://h <hidden>"},
           {"machine h\n login ann\n password abc", "machine h\n login ann\n password <hidden>"},
           {"printf %s abc | gh --with-token", "printf %s <hidden> | gh --with-token"},
           {"--password-stdin <<< abc", "--password-stdin <<< <hidden>"},
           // URLs.
           {"https://ann:abc@a.example/x s3://b:c@d",
            "https://<hidden>@a.example/x s3://<hidden>@d"},
           {"git+https://abc@a.example/x.git@v1", "git+https://<hidden>@a.example/x.git@v1"},
           {"redis://:a@b@a.example:1", "redis://<hidden>@a.example:1"},
           {"s3://id:a/b+c@bucket/x", "s3://<hidden>@bucket/x"},
           {"cannot open https://ann:ab...", "cannot open https://<hidden>"},
           {"https://a.example/?v=1&sig=abc%2Fdef&x=2", "https://a.example/?v=1&sig=<hidden>&x=2"},
           // Shapes.
           {"401 for hf_" + random + ".", "401 for <hidden>."},
           {"(ghp_" + random + ")", "(<hidden>)"},
           {"sk-proj-" + random, "<hidden>"},
           {"AKIA" + std::string(16, 'Q'), "<hidden>"},
           {"eyJhbG" + random + ".e30.abc", "<hidden>"},
       }) {
    EXPECT_EQ(without_credentials(text), expected);
    EXPECT_EQ(without_credentials(expected), expected);
  }
}

TEST(Credentials, AreNotSeenInOrdinaryText) {
  for (const std::string text : {
           "--max_new_tokens 128 --tokenizer meta-llama/Llama-3 --tokens_per_step=4096",
           "--pad_token=endoftext --eos_token '</s>' --image_token <image> --eos_token_id 2",
           "--text_key=article_body --json-keys text --num_key_value_heads 8 --key_dim 64",
           "--checkpoint_key teacher --routing_key=layer12 --s3_key runs/v2/last.pt",
           "--pw 0.75 --wandb my-project-20240101123000",
           "https://a.example/t/slow-loader/123 https://a.example/hooks/pre_commit_20240101.py",
           "s3://models/t/checkpoint20000000 https://a.example/bottleneck2024large",
           "https://a.example/tree/main/services/resnet50imagenet",
           "--ssl_key ../certs/a.pem resnet50-v15a --auth ../a.json Llama3-8B",
           "  wandb_api_key ...... None\n  json_key ...... text",
           "--user_tokens 4096 --max_tokens=100000 --image_token image_placeholder",
           "--token_file /run/token --password-file=x --use_auth_token True --hub_token=None",
           "--hf_token=${HF_TOKEN} --api-key $API_KEY https://ann:${PASSWORD}@a.example",
           "--use_auth_token --lr 1 --forward_pass fused --ssh_key_path ~/.ssh/id",
           "ms/token: 12.5 token=1234567 Unexpected token: something",
           "KeyError: missing key: model.layers.0.weight",
           "google-auth==2.3.0 secretstorage: 3.3.3 tiktoken==0.7",
           "tcp://node1:29500/a@b ssh://git@a.example/x http://[::1]:80/a@b hf://datasets/x@main",
           "hf_hub_download sk-learn-baseline-model-v2 docker run -u 1000:1000",
           R"(:::MLLOG {"key": "opt_lamb_beta_1"} ----Inter-token Latency----)",
           "--world_info=eyJub2RlIjogWzAsIDEsIDIsIDMsIDQsIDUsIDZdfQ==",
           "docker run --name mysql -u ann -p 8080:80 mysql; mkdir -p Runs2024New",
           "mysql --version; srun -J mysql -p gpu; squeue -u ann -p gpu_a100",
           "ssh login srun -p gpu; sshpass -f file ssh -p 2222 h; sshpass -p $PASS ssh h",
           "python -u train.py -p resnet50 -path Data2024Set -p Llama3-8B -p ResNet50 -a adam",
           "org/model@revision org/model@imdb --db org/model@main org/model@refs/pr/1 a/b@v1.2.3",
           "nvidia/cuda:12.1@sha256:1f2e metric:recall@10 /home/ann@cs.example.org "
           "mailto:a@b.c.org",
           "echo abc | tee x; echo $KEY | sudo -S ls; error in forward pass: RuntimeError",
           "curl -u ann:${PW} -o out:1 x; curl -u ann http://h; smbclient -U ann //h/s",
           "mc alias set s $URL $ID $KEY; mc alias set s u k > log; htpasswd -c users ann",
           "rclone config create r s3 env_auth true; aws configure set region eu-west-1",
           "--compiler_pass constant_folding; use `wandb login --relogin` to force a login",
           "commit 0123456789abcdef0123456789abcdef01234567",
       })
    EXPECT_EQ(without_credentials(text), text);
}

}  // namespace
}  // namespace runbench::formats
