AWSTemplateFormatVersion: "2010-09-09"
Description: ECR repositories that skiff and AWS SAM CLI share
Resources:
  Model:
    Type: AWS::ECR::Repository
    Properties:
      Tags:
        - {Key: ManagedStackSource, Value: AwsSamCli}
      RepositoryPolicyText:
        Version: "2012-10-17"
        Statement:
          - Sid: AllowLambdaSLR
            Effect: Allow
            Principal: {Service: [lambda.amazonaws.com]}
            Action: [ecr:GetDownloadUrlForLayer, ecr:GetRepositoryPolicy, ecr:BatchGetImage]
