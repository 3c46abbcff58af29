Description: The bucket for the artifacts of skiff and SAM CLI
Resources:
  SamCliSourceBucket:
    Type: AWS::S3::Bucket
    Properties:
      VersioningConfiguration: {Status: Enabled}
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: "aws:kms"}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      Tags:
        - {Key: ManagedStackSource, Value: AwsSamCli}
  SamCliSourceBucketBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: {Ref: SamCliSourceBucket}
      PolicyDocument:
        Statement:
          - Sid: OnlyOverTLS
            Effect: Deny
            Principal: "*"
            Action: "s3:*"
            Resource:
              - Fn::Sub: "arn:${AWS::Partition}:s3:::${SamCliSourceBucket}"
              - Fn::Sub: "arn:${AWS::Partition}:s3:::${SamCliSourceBucket}/*"
            Condition:
              Bool: {"aws:SecureTransport": "false"}
          - Sid: SamPublishReads
            Effect: Allow
            Principal: {Service: serverlessrepo.amazonaws.com}
            Action: "s3:GetObject"
            Resource: {"Fn::Sub": "arn:${AWS::Partition}:s3:::${SamCliSourceBucket}/*"}
            Condition:
              StringEquals: {"aws:SourceAccount": {Ref: "AWS::AccountId"}}
Outputs:
  SourceBucket:
    Value: {Ref: SamCliSourceBucket}
