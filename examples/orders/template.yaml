Transform: AWS::Serverless-2016-10-31
Description: An API that queues orders, in a nested stack, and a worker that takes them

Resources:
  Queue:
    Type: AWS::SQS::Queue

  Worker:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: worker
      Handler: app.handle
      Runtime: python3.13
      Events:
        Order:
          Type: SQS
          Properties:
            Queue: !GetAtt Queue.Arn

  Orders:
    Type: AWS::Serverless::Application
    Properties:
      Location: orders/template.yaml
      Parameters:
        QueueUrl: !Ref Queue
        QueueName: !GetAtt Queue.QueueName

Outputs:
  Api:
    Description: The function to invoke with an order
    Value: !GetAtt Orders.Outputs.Api
