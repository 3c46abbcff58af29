Transform: AWS::Serverless-2016-10-31
Description: A function that starts Spark jobs from an EMR on EKS job template

Metadata:
  Skiff::Resources:
    Etl:
      Type: AWS::EMRContainers::JobTemplate
      Properties:
        JobTemplateData:
          ExecutionRoleArn: !GetAtt JobRole.Arn
          ReleaseLabel: emr-7.5.0-latest
          JobDriver:
            SparkSubmitJobDriver:
              EntryPoint: ${EntryPoint}
              SparkSubmitParameters: --conf spark.executor.instances=2
          ParameterConfiguration:
            EntryPoint: {Type: STRING}
    EtlId:
      Type: AWS::SSM::Parameter
      Properties:
        Name: !Sub /jobs/${AWS::StackName}/etl
        Value: !GetAtt Etl.Id

Resources:
  JobRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: 2012-10-17
        Statement:
          - Effect: Allow
            Principal: {Service: pods.eks.amazonaws.com}
            Action: [sts:AssumeRole, sts:TagSession]

  Start:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: start
      Handler: app.handle
      Runtime: python3.13
      Timeout: 30
      Environment:
        Variables:
          TEMPLATE_PARAMETER: !Sub /jobs/${AWS::StackName}/etl
      Policies:
        - SSMParameterReadPolicy:
            ParameterName: !Sub jobs/${AWS::StackName}/etl
        - Statement:
            - Effect: Allow
              Action: [emr-containers:StartJobRun, emr-containers:DescribeJobTemplate]
              Resource: !Sub arn:${AWS::Partition}:emr-containers:${AWS::Region}:${AWS::AccountId}:/*
