Description: A provider that keeps a local .env file in step with the stack

Metadata:
  Skiff::Providers:
    Custom::EnvFile:
      Command: [python3, env_file.py]
      Schema: env_file.schema.json
  Skiff::Resources:
    LocalEnv:
      Type: Custom::EnvFile
      Properties:
        Path: .env.local
        Variables:
          AWS_REGION: !Ref AWS::Region
          JOBS_QUEUE_URL: !Ref Jobs
          UPLOADS_BUCKET: !Ref Uploads

Resources:
  Jobs:
    Type: AWS::SQS::Queue
  Uploads:
    Type: AWS::S3::Bucket
