Transform: AWS::Serverless-2016-10-31

Parameters:
  QueueUrl:
    Type: String
  QueueName:
    Type: String

Resources:
  Api:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: api
      Handler: app.handle
      Runtime: python3.13
      Timeout: 3
      Environment:
        Variables:
          QUEUE_URL: !Ref QueueUrl
      Policies:
        - SQSSendMessagePolicy:
            QueueName: !Ref QueueName

Outputs:
  Api:
    Value: !Ref Api
